import type { JsonObject } from '../common/json.ts';

/** An event before the chain dates and signs it. */
export interface AuditEvent {
  event_type: string;
  actor: string;
  resource_type: string;
  resource_id: string;
  details: JsonObject;
}

/** Keeps the chain's head outside the chain, which alone cannot show that its end was cut off. */
export interface HeadStore {
  read(): Promise<string | undefined>;
  write(head: string): Promise<void>;
}
