import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { Session } from 'node:inspector/promises';
import { basename, join } from 'node:path';

/** Profiles this process, then prints the costliest functions of every profile in the folder. */
export async function profiled<T>(folder: string, run: () => Promise<T>): Promise<T> {
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder, { recursive: true });
  const session = new Session();
  session.connect();
  await session.post('Profiler.enable');
  await session.post('Profiler.start');
  try {
    return await run();
  } finally {
    const { profile } = await session.post('Profiler.stop');
    session.disconnect();
    writeFileSync(join(folder, 'bench.cpuprofile'), JSON.stringify(profile));
    for (const file of readdirSync(folder)) summarize(join(folder, file));
  }
}

function summarize(file: string): void {
  const { nodes, samples, timeDeltas } = JSON.parse(readFileSync(file, 'utf8'));
  const names = new Map<number, string>(
    nodes.map(({ id, callFrame }) => [
      id,
      `${callFrame.functionName || '(anonymous)'} ${basename(callFrame.url)}`,
    ]),
  );
  const selfMs = new Map<string, number>();
  samples.forEach((id, index) => {
    const name = names.get(id).trim();
    if (name !== '(idle)') selfMs.set(name, (selfMs.get(name) ?? 0) + timeDeltas[index] / 1000);
  });
  console.error(`  ${file}, by self time:`);
  for (const [name, ms] of [...selfMs].sort((a, b) => b[1] - a[1]).slice(0, 10))
    console.error(`  ${ms.toFixed(0).padStart(8)} ms  ${name}`);
}
