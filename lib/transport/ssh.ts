import { spawn } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import type { Readable } from "node:stream";
import { setTimeout } from "node:timers/promises";
import { join } from "shlex";
import { refuse } from "../model/faults";
import type { Connection } from "./connection";
import { sshLoginArguments } from "../files/ssh-login";

export interface Exchange {
  readonly argv: readonly string[];
  readonly input: string;
  /** Follows `input`. Called again for each try. */
  readonly upload?: () => Readable;
  /** Takes standard output in place of the result. */
  readonly download?: number;
  /** Gives the command our own standard input and output, and with `terminal` a terminal on the host. */
  readonly attach?: "streams" | "terminal";
}

export interface Reply {
  readonly status: number;
  readonly stdout: string;
  readonly stderr: string;
}

const SSH_FAILED = 255;
const CONNECT_TIMEOUT_SECONDS = 10;
const NOT_LISTENING =
  /^ssh: (connect to host|Could not resolve)|kex_exchange_identification|banner exchange|stdio forwarding failed|System is booting up/m;

/** Runs a command on a host, or on this machine when there is no connection. */
export async function exchange(construct: string, connection: Connection | undefined, job: Exchange): Promise<Reply> {
  if (!connection) return talk(construct, job.argv, job);
  const folder = mkdtempSync(`${tmpdir()}/horizon-iac-`);
  try {
    const argv = [
      "ssh",
      job.attach === "terminal" ? "-t" : "-T",
      ...sshArguments(connection, folder),
      "--",
      connection.host,
      join([...job.argv]),
    ];
    const deadline = Date.now() + (connection.waitSeconds ?? 0) * 1000;
    for (let pause = 250; ; pause = Math.min(2 * pause, 5000)) {
      const reply = await talk(construct, argv, job);
      if (reply.status !== SSH_FAILED) return reply;
      // A refused login is never tried again: sshd would lock this address out.
      if (!NOT_LISTENING.test(reply.stderr) || Date.now() + pause > deadline)
        explain(construct, connection, reply.stderr);
      await setTimeout(pause);
    }
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

function sshArguments(connection: Connection, folder: string): string[] {
  const { port, user, identityFile, insecureSkipHostKeyCheck, hostKey, sshOptions = {} } = connection;
  const options = (list: string[]): string[] => list.flatMap((option) => ["-o", option]);
  const unchecked = insecureSkipHostKeyCheck && hostKey === undefined;
  // For each option, ssh takes the first value.
  return [
    ...(port === undefined ? [] : ["-p", `${port}`]),
    ...(user === undefined ? [] : ["-l", user]),
    ...(identityFile === undefined ? [] : ["-i", identityFile, ...options(["IdentitiesOnly=yes"])]),
    ...options(unchecked ? ["StrictHostKeyChecking=no", "UserKnownHostsFile=/dev/null"] : []),
    ...sshLoginArguments(connection, folder),
    ...options(Object.entries(sshOptions).map(([name, value]) => `${name}=${value}`)),
    ...options([
      `ConnectTimeout=${CONNECT_TIMEOUT_SECONDS}`,
      "ServerAliveInterval=15",
      "ForwardAgent=no",
      "RemoteCommand=none",
    ]),
  ];
}

function explain(construct: string, { host, port, user, hostKey, waitSeconds }: Connection, stderr: string): never {
  const address = port === undefined ? host : `${host}:${port}`;
  const detail = stderr.trim().split(/\r?\n/).at(-1);
  const stop = (field: string, problem: string, fix: string): never =>
    refuse({ construct, field: `connection.${field}`, problem, fix });

  if (/Host key verification failed|REMOTE HOST IDENTIFICATION/.test(stderr)) {
    if (/No \S+ host key is known/.test(stderr) && hostKey === undefined) {
      stop(
        "hostKey",
        `the host key of ${address} is not in your known_hosts, so nothing was sent`,
        "log in once with ssh and check its fingerprint, or give the key (--host-key in the CLI)",
      );
    }
    stop(
      "hostKey",
      `the host key of ${address} is not the ${hostKey === undefined ? "one in your known_hosts" : "declared one"}, so nothing was sent`,
      "if the host was rebuilt, give its new key; if not, somebody may be in between",
    );
  }
  if (/Permission denied \(|Too many authentication failures/.test(stderr)) {
    const unusable = /Load key .*: (.*)/.exec(stderr)?.[1];
    const why = unusable === undefined ? "" : `, and the private key could not be read (${unusable.trim()})`;
    stop(
      "user",
      `${address} refused the login${user === undefined ? "" : ` of ${user}`}${why}`,
      "check the user and privateKey; a key with a passphrase goes in your SSH agent",
    );
  }
  if (NOT_LISTENING.test(stderr)) {
    const waited = waitSeconds ? ` within ${waitSeconds} s` : "";
    stop(
      "host",
      `${address} cannot be reached${waited} (${detail})`,
      "check the address, the port and the firewall, or raise waitSeconds (--wait in the CLI)",
    );
  }
  return stop(
    "host",
    `the connection to ${address} failed (${detail})`,
    "run it again; an apply finishes what the last one began",
  );
}

function talk(construct: string, [program = "", ...args]: readonly string[], job: Exchange): Promise<Reply> {
  return new Promise<Reply>((resolve, reject) => {
    const child = spawn(program, args, {
      stdio: job.attach ? ["inherit", "inherit", "pipe"] : ["pipe", job.download ?? "pipe", "pipe"],
    });
    const [stdout, stderr]: [Buffer[], Buffer[]] = [[], []];
    child.stdout?.on("data", (data: Buffer) => stdout.push(data));
    child.stderr?.on("data", (data: Buffer) => stderr.push(data));
    child.on("error", reject);
    child.on("close", (status) => {
      resolve({
        status: status ?? 1,
        stdout: Buffer.concat(stdout).toString(),
        stderr: Buffer.concat(stderr).toString(),
      });
    });
    if (!child.stdin) return;
    // The other side may end before it has read all; its status says why.
    child.stdin.on("error", () => undefined).write(job.input);
    if (job.upload)
      job
        .upload()
        .on("error", (error) => (child.kill(), reject(error)))
        .pipe(child.stdin);
    else child.stdin.end();
  }).catch((error: NodeJS.ErrnoException) => {
    if (error.code !== "ENOENT" || error.path !== program) throw error;
    return refuse({
      construct,
      field: "connection",
      problem: `this machine has no ${program}`,
      fix: program === "ssh" ? "install the OpenSSH client" : "install it",
    });
  });
}
