import { RefusedError } from '../../common/errors.ts';
import type { Session } from '../../store/sessions.ts';
import { isOn } from '../yaml/field.ts';
import type { Layer, Shown } from './keys.ts';
import { hasBudget } from './keys.ts';

/** The strictest layer wins, and a budget demands the broker. `auto` brokers wherever there is a key to broker. */
export function resolveBroker(
  layers: readonly Layer[],
  parent: Session | undefined,
  hasKey: boolean,
): { broker: boolean; shown: Shown[] } {
  const demand = layers.find(({ keys }) => isOn(keys.broker) || hasBudget(keys));
  const auto = layers.find(({ keys }) => keys.broker === 'auto');
  const answer = (broker: boolean, value: string, source: string) => ({
    broker,
    shown: [{ key: 'broker', value, source }],
  });
  if (parent?.broker) return answer(true, 'on', 'parent');
  if (parent && demand) {
    // With destinations of its own, an agent could have the supervisor call any host, from outside the agent's sandbox.
    throw new RefusedError("a sub-agent runs under its parent's broker setting, and its parent is not brokered", {
      hint: 'launch the parent with --broker',
    });
  }
  if (demand) return answer(true, 'on', demand.source);
  if (!auto) return { broker: false, shown: [] };
  if (parent) return answer(false, 'off', 'parent');
  return hasKey ? answer(true, 'on', auto.source) : answer(false, 'off, for want of a key', auto.source);
}
