// Serverless loads plugins with `require`, which knows no TypeScript.
const unregister = require('tsx/cjs/api').register();
module.exports = require('./serverless/plugin.ts').OutboardPlugin;
unregister();
