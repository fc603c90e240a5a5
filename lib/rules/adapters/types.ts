import type { Environment, Variables } from '../../common/environment.ts';
import type { Observed } from '../admission/types.ts';
import type { Provider, ProviderUrls } from './providers.ts';

/** An adapter, a model and an endpoint, as far as someone chose them. */
export interface ExecutorChoice {
  adapter?: string;
  model?: string;
  endpoint?: string;
}

export interface CommandRequest {
  argv: readonly string[];
  /** The caller's environment. */
  env: Environment;
  /** `--adapter`, `--model` and `--endpoint`. */
  flags: ExecutorChoice;
  /** What `bernstein.yaml` selects for the role. */
  project: ExecutorChoice;
  /** Set under the broker: the upstreams that stand in for the providers' own hosts. */
  upstreams?: ProviderUrls;
}

/** What a command would really run. */
export interface DescribedCommand {
  adapter: Observed;
  model: Observed;
  /** The other models that it names: fallbacks, and those of sub-agents and side calls. None is empty. */
  otherModels: readonly Observed[];
  /** Whether it is an agent, known or declared, on a run that may call a model. */
  usesModel: boolean;
  /** Without any password or query, so it may be recorded. */
  endpoint: Observed;
  /** Set under the broker: where it would call each provider. */
  upstreams?: readonly Upstream[];
  /** Set when the agent is told an endpoint that only the project names: the APIs that it may speak there. */
  projectEndpointFor?: readonly Provider[];
  /** The command, with whatever a flag or the project chose passed on to the agent. */
  argv: readonly string[];
  /** The variables that tell the agent its models and its endpoint, and keep it in its lease. */
  variables: Variables;
  /** The names that settle its model or endpoint. The child must get them just as `variables` has them, or not at all. */
  decisive: readonly string[];
  /** The key without which it would sign in with whatever cloud credentials it can find. */
  neededKey?: string;
  /** The keys of its own providers. Empty for a program that is not in the catalogue. */
  usualKeys: readonly string[];
  /** The further directories that the command tells the agent to work in. */
  directories: readonly string[];
}

/** A model or an endpoint, who chose it, and whether the agent has yet to be told. */
export type Choice = Observed & { by: 'caller' | 'project'; untold: boolean };

export interface Upstream {
  provider: Provider;
  url: string;
  /** Whether the agent itself may call this provider. The others are for its sub-agents. */
  isOwn: boolean;
  /** Set when the caller chose this URL over the usual one: where, in words for a person. */
  namedIn?: string;
}

/** What is added to a command: arguments, which go right after the program, and variables. */
export interface Attachment {
  args?: readonly string[];
  variables?: Variables;
}

/** How an agent reaches the broker. */
export interface BrokerLink {
  /** The broker's base URL for a provider, in the form that the provider's SDK takes. */
  urlOf(provider: Provider): string;
  placeholder: string;
  /** The providers that the broker will call for this session. */
  routed: readonly Provider[];
}

/** How an agent is kept on the broker. */
export interface BrokerRecipe {
  /** The APIs that the agent can speak. */
  providers: readonly Provider[];
  attach(link: BrokerLink): Attachment;
  /** The flag, if any, with which the agent would go round the broker. */
  escapeIn?(flags: readonly Flag[]): string | undefined;
}

/** An MCP server over HTTP, whose bearer token is in a variable of the agent's. */
export interface McpServer {
  name: string;
  url: string;
  tokenVariable: string;
}

/** One option of a command line. `name` has its dashes. */
export interface Flag {
  name: string;
  value?: string;
}

/** What stands before any `--` in an agent's arguments. */
export interface Arguments {
  flags: readonly Flag[];
  /** The words that are no flag and no flag's value. A subcommand comes first. */
  operands: readonly string[];
}

/** How an agent is kept from handing its work to a server that outlives it, or that another launch started. */
interface LeaseRecipe {
  /** The flag or subcommand, if any, that asks for just that. */
  leavesBy?(args: Arguments): string | undefined;
  variables?: Variables;
  /** `lacksVariables` says that the command itself would drop or change `variables`. */
  args?(args: Arguments, lacksVariables: boolean): string[];
}

/** As much of an argument parser as it takes to tell a flag from a value. */
export interface Syntax {
  /** The flags that need a value. Any other is read as a switch. */
  valued: readonly string[];
  /** Whether those take the next argument even when it starts with a dash. */
  greedy?: boolean;
}

/** How an agent is told its model, or its endpoint. */
export interface Selector {
  /** What the agent's own flags choose. */
  read?(flags: readonly Flag[]): Observed | undefined;
  /** The arguments that choose `value`. */
  write?(value: string, flags: readonly Flag[]): string[];
  /** Read by the agent when no flag chooses. */
  variable?: string;
}

/** A cloud that an agent can call with a key that is no storage key. */
export interface CloudMode {
  key: string;
  urlVariable: string;
  /** The variable that names the region or resource, and one that would beat it if the scrub let it through. */
  place: string;
  scrubbedPlace?: string;
  urlAt(place: string): string;
}

/** All that the supervisor knows about one agent program. */
export interface Adapter {
  id: string;
  /** The base names under which it is installed. */
  programs: readonly string[];
  /** Another name for its command, too ordinary a word to count anywhere else. */
  alias?: string;
  /** Its npm or Python packages. */
  packages?: readonly string[];
  /** Matches its other names, and the files to which its command resolves. */
  paths?: RegExp;
  /** The first arguments with which it calls no model, besides a lone `--version` or `--help`. */
  idle?: readonly string[];
  lease?: LeaseRecipe;
  usualKeys: readonly string[];
  syntax?: Syntax;
  model?: Selector;
  /** Where it is told of further models. The variables reach it from the caller without a grant. */
  otherModels?: {
    read?(flags: readonly Flag[]): Observed[];
    variables?: readonly string[];
    /** The value that stands for the main model. */
    inherit?: string;
  };
  endpoint?: Selector;
  /** Further variables from which it takes one provider's URL. */
  otherEndpoints?: readonly string[];
  /** Its safeguards and other variables that hold no secret. */
  settings?: readonly string[];
  /** The variables that switch it to a cloud. One with no value here works only with credentials that the scrub removes. */
  cloudModes?: Readonly<Record<string, CloudMode | undefined>>;
  /** Absent for an agent that talks only to its maker's own service. */
  broker?: BrokerRecipe;
  /** The arguments that attach a server and approve its tools in advance. */
  mcpArgs?(server: McpServer): string[];
  /** Flags that name further directories to work in. */
  directoryFlags?: readonly string[];
}
