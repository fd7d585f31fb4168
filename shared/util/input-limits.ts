const MIB = 1024 * 1024;

/** With these, reading any one file stays within 1 GiB. */
export const INPUT_LIMITS = {
  fileBytes: 64 * MIB,
  /** The YAML parser is far slower than `JSON.parse`, and needs about 300 bytes for each token of a document. */
  yamlCharacters: 16 * MIB,
  yamlDocumentTokens: 1_500_000,
  documents: 100_000,
  values: 3_000_000,
  depth: 200,
};

const amount = (count: number): string => count.toLocaleString('en');

export const PAST_LIMIT = {
  yaml: 'more than 16 MiB of YAML; split the file, or give it as JSON',
  yamlDocument:
    `this YAML document has more than ${amount(INPUT_LIMITS.yamlDocumentTokens)} tokens; ` +
    'split it with ---, or give it as JSON',
  documents: `more than ${amount(INPUT_LIMITS.documents)} documents; split the file`,
  values: `more than ${amount(INPUT_LIMITS.values)} values; split the file`,
  depth: `nested more than ${INPUT_LIMITS.depth} levels deep`,
  expansion: 'its aliases expand to more than 64 MiB',
};
