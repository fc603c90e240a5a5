import {
  type DocumentNode,
  type FieldNode,
  Kind,
  type NameNode,
  parse,
  type SelectionSetNode,
  valueFromASTUntyped,
  visit,
} from 'graphql';
import { messageOf, RefusedError } from '../../common/errors.ts';
import type { JsonObject } from '../../common/json.ts';
import { isObject } from '../../common/json.ts';
import { quoted } from './rules.ts';

interface Operation {
  document: DocumentNode;
  kind: 'query' | 'mutation';
  /** Those that it declares, with their defaults filled in. */
  variables: JsonObject;
  /** Visits each field, through fragments and whatever a directive says. A visit gives the state for those below. */
  walk<State extends string>(start: State, visitor: (field: FieldNode, state: State) => State): void;
}

const MAX_TOKENS = 10_000;
/** Printing indents, so its time grows with the square of the depth. */
const MAX_DEPTH = 150;

/** Reads a request that has one operation, and in which no name is given twice. */
export function readOperation({ query, variables: given }: JsonObject): Operation {
  const document = parseDocument(query);
  const fragments = document.definitions.filter((node) => node.kind === Kind.FRAGMENT_DEFINITION);
  const [operation, ...others] = document.definitions.filter((node) => node.kind !== Kind.FRAGMENT_DEFINITION);
  if (operation?.kind !== Kind.OPERATION_DEFINITION || operation.operation === 'subscription' || others.length > 0) {
    throw unreadable('it is not one query or mutation');
  }
  const declared = operation.variableDefinitions ?? [];
  requireDistinct(fragments);
  requireDistinct(declared.map(({ variable }) => variable));
  visit(document, {
    enter(node, _key, _parent, path) {
      if (node.kind === Kind.FIELD) requireDistinct(node.arguments ?? []);
      if (node.kind === Kind.OBJECT) requireDistinct(node.fields);
      if (path.length > MAX_DEPTH) throw unreadable('it is nested too deeply');
    },
  });

  const values = given ?? {};
  if (!isObject(values)) throw unreadable('its variables are not an object');
  const variables = Object.create(null);
  for (const { variable, defaultValue } of declared) {
    const name = variable.name.value;
    variables[name] = Object.hasOwn(values, name) ? values[name] : defaultValue && valueFromASTUntyped(defaultValue);
  }

  const bodies = new Map(fragments.map(({ name, selectionSet }) => [name.value, selectionSet]));
  const walk: Operation['walk'] = (start, visitor) => {
    const spread = new Set<string>();
    const pending: [SelectionSetNode | undefined, typeof start][] = [[operation.selectionSet, start]];
    for (const [selectionSet, state] of pending) {
      for (const node of selectionSet?.selections ?? []) {
        if (node.kind === Kind.FIELD) pending.push([node.selectionSet, visitor(node, state)]);
        else if (node.kind === Kind.INLINE_FRAGMENT) pending.push([node.selectionSet, state]);
        else if (!spread.has(`${state} ${node.name.value}`)) {
          spread.add(`${state} ${node.name.value}`);
          pending.push([bodies.get(node.name.value), state]);
        }
      }
    }
  };
  return { document, kind: operation.operation === 'query' ? 'query' : 'mutation', variables, walk };
}

function parseDocument(query: unknown): DocumentNode {
  if (typeof query !== 'string') throw unreadable('it has no `query`');
  try {
    return parse(query, { noLocation: true, maxTokens: MAX_TOKENS });
  } catch (error) {
    throw unreadable(`it cannot be parsed: ${quoted(messageOf(error))}`);
  }
}

function requireDistinct(nodes: readonly { name: NameNode }[]): void {
  if (new Set(nodes.map(({ name }) => name.value)).size < nodes.length) throw unreadable('it gives a name twice');
}

function unreadable(why: string): RefusedError {
  return new RefusedError(`cannot tell what this GraphQL request does: ${why}`);
}
