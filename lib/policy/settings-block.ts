import type { Price } from '../common/budget.ts';
import type { AclBlock } from './acl-file.ts';
import type { AdmissionBlock } from './admission-block.ts';
import type { ProfileBlock } from './profile/keys.ts';
import type { Flag } from './yaml/field.ts';

/** The settings file as written: what `config/schemas/settings.schema.json` accepts. */
export type SettingsBlock = ProfileBlock & {
  project?: string;
  machine?: string;
  trusted_projects?: string[] | null;
  require_server?: Flag;
  credential_scoping?: Flag;
  on_policy_change?: 'keep' | 'stop';
  store?: string;
  socket?: string;
  socket_group?: string;
  listen?: { host?: string; port: number; url?: string; tls?: { cert: string; key: string; ca?: string } };
  limits?: {
    agents?: number;
    per_role?: Record<string, number> | null;
    depth?: number;
    fan_out?: number;
    requests_per_second?: number;
    log_bytes?: number;
  } | null;
  stop_grace?: string;
  lease_ttl?: string;
  retention?: string;
  secrets?: Record<string, SecretBlock> | null;
  prices?: Record<string, Price> | null;
  upstreams?: Record<string, string> | null;
  sandbox?: {
    image?: string;
    network?: string;
    required_for_detach?: Flag;
  } | null;
  kubernetes?: {
    image: string;
    namespace?: string;
    resources?: Partial<Record<'requests' | 'limits', Record<string, string | number> | null>>;
    kubeconfig?: string;
    context?: string;
    start_timeout?: string;
  };
  admission?: AdmissionBlock;
  acl?: AclBlock | null;
};

export type SecretBlock = {
  env?: string;
  file?: string;
  credential?: string;
  command?: string[];
  timeout?: string;
  cache?: string;
};
