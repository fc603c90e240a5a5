// Reads policy files from text, with the functions that read them from disk.
import { credentialsFrom } from '../../lib/policy/credential-file.ts';
import { projectFrom } from '../../lib/policy/project-file.ts';
import { settingsFrom } from '../../lib/policy/settings-file.ts';
import { parseYaml } from '../../lib/policy/yaml/parse.ts';

export const parseSettings = (text, path, env) => settingsFrom(parseYaml(text, path), path, env);

export const parseProjectFile = (text, path) => projectFrom(parseYaml(text, path));

/** An empty file is no policy, and gives `undefined`. */
export function parseCredentialPolicy(text, path) {
  const document = parseYaml(text, path);
  return document && credentialsFrom(document).policy;
}
