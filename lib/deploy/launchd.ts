import { join } from 'node:path';
import { homeDirectory } from '../system/home.ts';
import { serviceName } from './installed.ts';
import type { Service } from './service.ts';
import { checkWritable, fillTemplate } from './template.ts';

export function launchdPlist({ location, start, variables, credentials, credentialStore }: Service): string {
  const name = serviceName(location);
  // launchd copies no credentials, so the supervisor reads them where they lie.
  const all = credentials.length > 0 ? { ...variables, CREDENTIALS_DIRECTORY: credentialStore } : variables;
  return fillTemplate('launchd.plist', {
    label: name,
    arguments: start.map(xml),
    variables: Object.entries(all).flatMap(([key, value]) => [`<key>${key}</key>`, `<string>${xml(value)}</string>`]),
    log: xml(join(homeDirectory(location.env), 'Library/Logs', `${name}.log`)),
  });
}

function xml(text: string): string {
  return checkWritable(text).replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
}
