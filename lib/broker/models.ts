import { RefusedError } from '../common/errors.ts';
import { type Child, childrenOf } from './json-children.ts';

const MODEL_NAME = /^[\x21-\x7e]{1,200}$/;

/**
 * Every model that a request's body could have called: its own first, then those of fallbacks and of tools that the
 * provider runs. `inPath` is the model of an API that names it in the URL.
 */
export function modelsOf(body: Buffer, inPath?: string): string[] {
  try {
    // Latin-1 is the cheapest decoding, and leaves every ASCII byte, so all the structure, as it is.
    const text = body.toString('latin1').trimStart();
    if (!text.startsWith('{')) throw new SyntaxError('not an object');
    const members = childrenOf(text);
    const own = named(members, 'model');
    const others = members.flatMap(otherModels);
    if (inPath) return [...new Set([inPath, ...[...own.map(modelName), ...others].map(withoutCollection)])];
    if (own.length > 1) throw unreadable('names `model` more than once');
    if (own[0]?.name !== 'model') throw unreadable('names no `model`');
    return [...new Set([modelName(own[0]), ...others])];
  } catch (error) {
    throw error instanceof RefusedError ? error : unreadable('is not a JSON object');
  }
}

function otherModels(member: Child): string[] {
  switch (member.name?.toLowerCase()) {
    case 'tools':
      return member.json.startsWith('[') ? childrenOf(member.json).flatMap(modelsInside) : [];
    case 'fallbacks':
    case 'models':
      if (member.json === 'null') return [];
      if (!member.json.startsWith('[')) throw unreadable(`leaves its \`${member.name}\` for the provider to choose`);
      return childrenOf(member.json).flatMap((each) =>
        each.json.startsWith('{') ? modelsInside(each) : modelName(each),
      );
    case 'generatecontentrequest':
    case 'generate_content_request':
      return modelsInside(member);
    default:
      return [];
  }
}

function modelsInside({ json }: Child): string[] {
  const members = json.startsWith('{') ? named(childrenOf(json), 'model') : [];
  return members.filter((member) => member.json !== 'null').map(modelName);
}

/** Go's parser, which many gateways use, ignores the case of a name. */
function named(members: Child[], name: string): Child[] {
  return members.filter((member) => member.name?.toLowerCase() === name);
}

function modelName({ json }: Child): string {
  const name: unknown = JSON.parse(json);
  if (typeof name === 'string' && MODEL_NAME.test(name)) return name;
  throw unreadable('has a model that is not a name of up to 200 printable ASCII characters');
}

function withoutCollection(model: string): string {
  return model.replace(/^models\//, '');
}

function unreadable(why: string): RefusedError {
  return new RefusedError(`cannot tell which model this request calls: its body ${why}`);
}
