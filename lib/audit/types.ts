import type { JsonObject } from '../common/json.ts';

/** An event before the chain dates and signs it. */
export interface AuditEvent {
  event_type: string;
  actor: string;
  resource_type: string;
  resource_id: string;
  details: JsonObject;
}
