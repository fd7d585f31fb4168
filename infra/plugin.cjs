// Serverless loads plugins with `require`, which knows no TypeScript.
module.exports = require('tsx/cjs/api').require('./plugin.ts', __filename).OutboardPlugin;
