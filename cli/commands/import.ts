import { importCrds } from '../authoring/import-crd.ts';
import { withExamples, type Define } from '../input/command.ts';
import { inputName, readDocuments } from '../input/documents.ts';

export const define: Define = (command) => {
  const examples = [
    'outboard import crd certificate.yaml > operators/certificate.ts',
    'kubectl get crd certificates.cert-manager.io -o yaml | outboard import crd -',
  ];
  withExamples(withExamples(command, ...examples).command('crd'), ...examples)
    .description('print zod schemas, types and a kind for each CRD in a file')
    .argument('<file>', 'YAML or JSON; - for standard input')
    .option('--api-version <name>', 'the version to import, such as v1beta1 (default: the stored one)')
    .action(async (file: string, { apiVersion }: { apiVersion?: string }) => {
      process.stdout.write(await importCrds(await readDocuments(file), inputName(file), apiVersion));
    });
};
