import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';

/** Makes `NAME.crt` and `NAME.key` in a folder. With no issuer, the certificate signs itself. */
export function certificate(folder, name, { issuer, names, isCa = !issuer } = {}) {
  const args = [
    'req -x509 -days 2 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256',
    `-subj /CN=${name} -keyout ${name}.key -out ${name}.crt`,
    `-addext basicConstraints=critical,CA:${isCa ? 'TRUE' : 'FALSE'}`,
    issuer && `-CA ${issuer}.crt -CAkey ${issuer}.key`,
    names && `-addext subjectAltName=${names}`,
  ];
  execFileSync('openssl', args.filter(Boolean).join(' ').split(' '), { cwd: folder, stdio: 'pipe' });
  const [cert, key] = ['crt', 'key'].map((ending) => readFileSync(join(folder, `${name}.${ending}`), 'utf8'));
  return { cert, key };
}
