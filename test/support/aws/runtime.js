// One execution environment of the stand-in Lambda: loads the handler as Lambda does, and serves invocations.
import { resolve } from 'node:path';

const [, file, name] = /^(.*)\.(\w+)$/.exec(process.env._HANDLER);
const handler = (await import(resolve(`${file}.mjs`)))[name];

process.on('disconnect', () => process.exit());
process.on('message', ({ id, event, deadline }) => {
  handler(event, { getRemainingTimeInMillis: () => deadline - Date.now() }).then(
    (result) => process.send({ id, result }),
    (error) => process.send({ id, result: { errorMessage: error.message } }),
  );
});
