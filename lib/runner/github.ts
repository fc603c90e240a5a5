import type { Socket } from 'node:net';
import { resolve } from 'node:path';
import type { Variables } from '../common/environment.ts';
import { createAuthority } from '../gateway/github/authority.ts';
import type { GithubGateway } from '../gateway/github/gateway.ts';
import { GITHUB_HOSTS } from '../gateway/github/rules.ts';
import { readTrust } from '../gateway/github/trust.ts';
import type { GithubPlan } from '../launch/github.ts';
import type { LaunchPlan } from '../launch/plan.ts';
import { authorityOf, destinationOfUrl } from '../rules/egress/host.ts';
import { Gate } from '../sandbox/network/gate.ts';
import { sha256 } from '../system/sha256.ts';
import type { Run } from './types.ts';

/** A sandbox's way to GitHub. Only its certificate is made before the agent first connects. */
export class SessionGithub {
  /** For the sandbox to show, by name. */
  readonly files: Variables;
  readonly #gate: Gate;
  readonly #open: () => Promise<GithubGateway>;
  #gateway: Promise<GithubGateway> | undefined;

  constructor({ link, cwd }: Run, plan: LaunchPlan, { token = '', upstreams, trusted }: GithubPlan) {
    const authority = createAuthority(new Date());
    const trust = readTrust((name) => trusted[name] && resolve(cwd, trusted[name]), authority.ca);
    this.files = trust.files;
    // A gate of its own, since an agent that could reach an upstream could take any token there.
    const allow = Object.values(upstreams)
      .flatMap((url) => destinationOfUrl(url) ?? [])
      .map(authorityOf);
    this.#gate = new Gate({ rules: [{ mode: 'enforce', allow, deny: [] }], hostEnv: plan.network?.upstream ?? {} });
    this.#open = async () => {
      const { GithubGateway } = await import('../gateway/github/gateway.ts');
      return new GithubGateway({
        authority,
        upstreams,
        ca: trust.ofUpstreams,
        dial: (to) => this.#gate.dial(to),
        holderOf: async (offered) => ({ token, ...(await link.githubHolder(plan, sha256(offered))) }),
        record: (event, holder) => link.reportGithub(plan, event, holder),
      });
    };
  }

  /** Every port is taken, so that ssh to these hosts leads nowhere. */
  readonly intercept = (host: string) => (GITHUB_HOSTS.includes(host) ? this.#accept : undefined);

  close(): void {
    this.#gate.close();
    this.#gateway?.then((gateway) => gateway.close()).catch(() => {});
  }

  readonly #accept = (client: Socket): void => {
    this.#gateway ??= this.#open();
    this.#gateway.then((gateway) => client.destroyed || gateway.accept(client)).catch(() => client.destroy());
  };
}
