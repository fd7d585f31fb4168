import { execFileSync } from 'node:child_process';
import { chromium } from 'playwright-core';
import { Service } from './service.ts';

/** The system's Chromium. It fails if there is none. */
export const launchChromium = () =>
  chromium.launch({
    executablePath: execFileSync('sh', ['-c', 'command -v chromium'], { encoding: 'utf8' }).trim(),
  });

/** `outboard ui`, once it has printed its address. */
export async function serveUi(flags, options) {
  const ui = Service.outboard(['ui', ...flags], options);
  await ui.until('it listens', () => ui.output.includes('#token='));
  const [address] = /http:\S+/.exec(ui.output);
  return { ui, address, origin: new URL(address).origin };
}
