// One execution environment of the stand-in Lambda: loads the handler as Lambda does, and serves invocations.
const { resolve } = require('node:path');

const [, file, name] = /^(.*)\.(\w+)$/.exec(process.env._HANDLER);
const handler = require(resolve(`${file}.cjs`))[name];

process.on('disconnect', () => process.exit());
process.on('message', ({ id, event, deadline }) => {
  handler(event, { getRemainingTimeInMillis: () => deadline - Date.now() }).then(
    (result) => process.send({ id, result }),
    (error) => process.send({ id, result: { errorMessage: error.message } }),
  );
});
