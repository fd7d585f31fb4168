import type { ObjectHistory, PlanView } from '../../shared/inspect/views.ts';
import { useLive, type Reading } from '../data.ts';
import { Empty, Loaded, Notes } from '../parts/loaded.tsx';
import { Age, Badge, Cause, Section } from '../parts/marks.tsx';
import { Table } from '../parts/table.tsx';
import type { Query } from '../route.tsx';

const LINE_TONES = new Map(Object.entries({ '+': 'good', '-': 'bad', '~': 'warn', '!': 'warn', '@': 'dim' }));

export function ObjectView({ target }: { target: Query }) {
  return (
    <Loaded from={useLive('object', target)}>
      {(object) =>
        object.resourceVersion ? <Planned target={target} object={object} /> : <Details object={object} />
      }
    </Loaded>
  );
}

const Planned = ({ target, object }: { target: Query; object: ObjectHistory }) => (
  <Details object={object} plan={useLive('plan', target, object.resourceVersion)} />
);

function Details({ object, plan }: { object: ObjectHistory; plan?: Reading<PlanView> }) {
  const { title, notes, conditions, passes, source, next } = object;
  const children = new Map(
    [...(plan?.data?.children ?? []), ...object.children].map((each) => [
      [each.kind, each.namespace, each.name].join(),
      each,
    ]),
  );
  return (
    <>
      <h2 class="subject">{title}</h2>
      <Notes notes={notes} />
      {plan && (
        <>
          <Section title="Conditions">
            <Table
              label="Conditions"
              rows={conditions}
              empty="It has none."
              columns={{
                Type: ({ type }) => type,
                Status: ({ type, status }) => (
                  <Badge state={status} tone={type !== 'Ready' ? '' : status === 'True' ? 'good' : 'bad'} />
                ),
                For: ({ lastTransitionTime }) => <Age of={lastTransitionTime} />,
                Reason: (each) => <Cause {...each} />,
              }}
            />
          </Section>
          <Section title="Children">
            <Table
              label="Children"
              rows={[...children.values()]}
              empty="None was found."
              columns={{ Kind: ({ kind }) => kind, Name: ({ name }) => name, State: ({ state }) => state }}
            />
          </Section>
          <Section title="Plan">
            <Loaded from={plan}>
              {({ lines }) => (
                <pre tabIndex={0}>
                  {lines.map((line) => (
                    <span class={LINE_TONES.get(line.trimStart().charAt(0))}>
                      {line}
                      {'\n'}
                    </span>
                  ))}
                </pre>
              )}
            </Loaded>
          </Section>
        </>
      )}
      <Section title="Passes">
        {source ? (
          <>
            <p class="dim">Next: {next.words}</p>
            <Table
              label="Passes"
              rows={passes}
              empty="None yet."
              columns={{
                Ago: ({ at }) => <Age of={at} />,
                'Woken by': ({ cause }) => cause,
                Outcome: ({ outcome, gone, times }) => (
                  <span>
                    <Badge state={gone ? 'gone' : outcome} />
                    {times && ` ×${times}`}
                  </span>
                ),
                Details: ({ changes = [], observed, ...rest }) => (
                  <div>
                    <Cause {...rest} />
                    {changes.map((change) => (
                      <div>
                        {observed && 'would '}
                        {change}
                      </div>
                    ))}
                  </div>
                ),
              }}
            />
          </>
        ) : (
          <Empty>Passes are kept by the stage, or on the machine where `outboard run` runs.</Empty>
        )}
      </Section>
    </>
  );
}
