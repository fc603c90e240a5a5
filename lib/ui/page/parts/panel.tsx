// The pieces that every view is made of.
import type { ComponentChildren } from 'preact';
import { useId } from 'preact/hooks';
import type { ErrorReport } from '../../../common/errors.ts';
import { printable } from '../../../common/text.ts';
import type { Live } from '../live.ts';

export type Tone = 'good' | 'warn' | 'bad' | 'quiet';
type Parent = { children?: ComponentChildren };
type PanelProps = Parent & { title: string; aside?: ComponentChildren; tone?: Tone };

export function Panel({ title, aside, tone, children }: PanelProps) {
  const id = useId();
  return (
    <section class={`panel ${tone ?? ''}`} aria-labelledby={id}>
      <header>
        <h2 id={id}>{title}</h2>
        <div class="aside">{aside}</div>
      </header>
      {children}
    </section>
  );
}

/** Shows an answer once there is one, and goes on showing it below an error. */
export function Loaded<Data>({ live, children }: { live: Live<Data>; children(data: Data): ComponentChildren }) {
  return (
    <>
      {live.error && <Problem error={live.error} />}
      {live.data === undefined ? !live.error && <p class="empty">Loading…</p> : children(live.data)}
    </>
  );
}

export function Empty({ title, children }: Parent & { title?: string }) {
  return (
    <p class="empty">
      {title && <strong>{title}</strong>}
      {children}
    </p>
  );
}

export function Problem({ error, banner }: { error: Pick<ErrorReport, 'message' | 'at' | 'hint'>; banner?: boolean }) {
  return (
    <div class={banner ? 'problem banner' : 'problem'} role="alert">
      <strong>
        <Message text={error.message} />
      </strong>
      {error.at && <code>{printable(error.at)}</code>}
      {error.hint && (
        <span>
          <Message text={error.hint} />
        </span>
      )}
    </div>
  );
}

/** The supervisor's messages put names in backquotes. */
export function Message({ text }: { text: string }) {
  const parts = printable(text).split(/`([^`]+)`/);
  return <>{parts.map((part, index) => (index % 2 === 1 ? <code key={index}>{part}</code> : part))}</>;
}

export function Badge({ tone, children }: Parent & { tone: Tone }) {
  return <span class={`badge ${tone}`}>{children}</span>;
}

/** A heading that starts with `>` is over numbers, and one that starts with `.` is for screen readers alone. */
export function Table({ kind = '', headings, children }: Parent & { kind?: string; headings: string[] }) {
  return (
    <table class={kind}>
      <thead>
        <tr>
          {headings.map((heading) => (
            <th key={heading} scope="col" class={heading[0] === '>' ? 'number' : undefined}>
              <span class={heading[0] === '.' ? 'unseen' : undefined}>{heading.replace(/^[>.]/, '')}</span>
            </th>
          ))}
        </tr>
      </thead>
      <tbody>{children}</tbody>
    </table>
  );
}

type ChoiceProps<Option> = {
  name: string;
  options: Option[];
  prefix?: string;
  chosen: Option;
  choose(option: NoInfer<Option>): void;
};

/** One of a few, all in view. */
export function Choice<Option extends string>({ name, options, prefix, chosen, choose }: ChoiceProps<Option>) {
  return (
    <fieldset class="choice" aria-label={name}>
      {options.map((option) => (
        <button key={option} type="button" aria-pressed={option === chosen} onClick={() => choose(option)}>
          {prefix}
          {option}
        </button>
      ))}
    </fieldset>
  );
}
