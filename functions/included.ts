/** The built-in operators that a project includes. `runCli` sets it before any command reads `descriptors`. */
export const included: { builtIn?: readonly string[] } = {};
