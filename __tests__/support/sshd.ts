// A real sshd, started for each connection. It has keys of its own, and knows one made-up account.
import { execFileSync, spawn } from 'node:child_process';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

const PROGRAM = '/usr/sbin/sshd';
export const SSHD = { what: 'sshd', met: existsSync(PROGRAM) };

/** Gives a handler for the connections of a server that pauses them. */
export function sshd(internet) {
  const at = (name) => join(internet.directory, name);
  return (socket) => {
    const settings = [
      ...[`HostKey ${at('host')}`, `AuthorizedKeysFile ${at('login.pub')}`, 'AuthenticationMethods publickey'],
      ...['StrictModes no', 'PermitUserRC no', 'Subsystem sftp internal-sftp'],
    ];
    writeFileSync(at('sshd_config'), settings.join('\n'));
    writeFileSync(at('passwd'), `guest:x:65534:65534::${internet.directory}:/bin/sh\n`);
    const enter = ['nsenter', `--target=${internet.holder.pid}`, '--user', '--net', '--preserve-credentials'];
    const asGuest = 'mount --bind "$0" /etc/passwd; exec unshare --map-user=65534 --map-group=65534 "$@"';
    const [program, ...args] = [...enter, 'unshare', '--mount', 'sh', '-ec', asGuest, at('passwd')];
    const options = { stdio: [socket, socket, 'ignore'], env: { PATH: process.env.PATH } };
    spawn(program, [...args, PROGRAM, '-ie', '-f', at('sshd_config')], options).on('exit', () => socket.destroy());
  };
}

/** The files with which `ssh -F ssh_config HOST` logs in there, once `login` is private. */
export function sshFiles({ directory }) {
  const read = (name) => readFileSync(join(directory, name), 'utf8');
  for (const key of ['host', 'login'].map((name) => join(directory, name)))
    if (!existsSync(key)) execFileSync('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-C', 'test', '-f', key]);
  return {
    login: read('login'),
    known_hosts: `*.test ${read('host.pub')}`,
    ssh_config: 'User guest\nIdentityFile ./login\nUserKnownHostsFile ./known_hosts\nBatchMode yes\n',
  };
}
