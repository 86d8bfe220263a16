import { spawn } from "node:child_process";
import { once } from "node:events";
import { createWriteStream, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import type { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { setTimeout } from "node:timers/promises";
import { quoted, refuse } from "../core/faults";
import { sshLoginArguments } from "../loaders/ssh-login";
import { type Connection, requireLinux } from "./connection";
import { asRoot, type Elevation, Frame, loginCommand, Unframer } from "./envelope";

export interface Exchange {
  readonly argv: readonly string[];
  /** Through sudo, unless the user is root. */
  readonly asRoot?: Elevation;
  readonly input: string;
  /** Follows `input`. Called again for each try. */
  readonly upload?: () => Readable;
  /** Follows `input` too, once the command has printed something, or has been silent for some seconds. */
  readonly answer?: (said: string) => Buffer;
  /** A file descriptor that gets standard output, in place of the reply. */
  readonly download?: number;
  /** Gives the command our own output, our own input unless `input` has text, and with `terminal` a terminal on the host. */
  readonly attach?: "streams" | "terminal";
}

export interface Reply {
  readonly status: number;
  readonly stdout: string;
  readonly stderr: string;
}

interface RawReply extends Reply {
  /** How far the command got. If it never started, the streams hold what the login and sudo said. */
  readonly reached: Unframer["state"];
  /** The standard error outside the frame, which holds ssh's own messages. */
  readonly noise: string;
}

const SSH_FAILED = 255;
const CONNECT_TIMEOUT_SECONDS = 10;
const SILENCE_MS = 5000;
const NOT_LISTENING =
  /^ssh: (connect to host|Could not resolve)|kex_exchange_identification|banner exchange|stdio forwarding failed|System is booting up|^Connection closed by UNKNOWN/m;
/** All that OpenSSH 10 says of a port with no sshd behind it yet. After other lines, it ends a refused login. */
const CLOSED_AT_ONCE = /^Connection (closed|reset) by \S+ port \d+\s*$/;
const REFUSED_LOGIN = /Permission denied \(|Too many authentication failures/;
const REFUSED_HOST_KEY = /Host key verification failed|REMOTE HOST IDENTIFICATION/;

/** A jump host's refusal also closes the connection, and is no reason to wait. */
const isNotUp = (stderr: string): boolean =>
  (NOT_LISTENING.test(stderr) || CLOSED_AT_ONCE.test(stderr)) &&
  !REFUSED_LOGIN.test(stderr) &&
  !REFUSED_HOST_KEY.test(stderr);

/** Runs a command on a host, or on this machine when there is no connection. The reply holds only its own output. */
export async function exchange(construct: string, connection: Connection | undefined, job: Exchange): Promise<Reply> {
  if (!connection && !job.asRoot) return runProcess(construct, job.argv, job);
  if (!connection) requireLinux(construct, "connection");
  const frame = new Frame();
  const framed = frame.around(job.argv, job.attach === "terminal");
  const command = job.asRoot ? asRoot(framed, job.asRoot) : framed;
  if (!connection) return runProcess(construct, command, job, frame);
  const folder = mkdtempSync(`${tmpdir()}/horizon-iac-`);
  try {
    const terminal = job.attach === "terminal" ? "-t" : "-T";
    const argv = ["ssh", terminal, ...sshArguments(connection, folder), "--", connection.host, loginCommand(command)];
    const deadline = Date.now() + (connection.waitSeconds ?? 0) * 1000;
    for (let pause = 250; ; pause = Math.min(2 * pause, 5000)) {
      const { reached, noise, ...reply } = await runProcess(construct, argv, job, frame);
      if (reached === "before" && reply.status === 0) refuseLogin(construct, connection, reply);
      if (reached === "after" || reply.status !== SSH_FAILED) return reply;
      if (reached === "inside") refuseLostConnection(construct, connection, reply.stderr || noise);
      // A refused login is never tried again: sshd would lock this address out.
      if (!isNotUp(reply.stderr) || Date.now() + pause > deadline)
        explainSshFailure(construct, connection, reply.stderr);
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

const formatAddress = ({ host, port }: Connection): string => (port === undefined ? host : `${host}:${port}`);
export const lastLine = (output: string): string => output.trim().split(/\r?\n/).at(-1) ?? "";

function refuseConnection(construct: string, field: keyof Connection, problem: string, fix: string): never {
  return refuse("connection", { construct, field: `connection.${field}`, problem, fix });
}

function refuseLogin(construct: string, connection: Connection, { stdout, stderr }: Reply): never {
  const said = lastLine(stdout) || lastLine(stderr);
  const problem = `the login at ${formatAddress(connection)} ended without running our command${said && ` (${quoted(said)})`}`;
  const fix = "remove the forced command, or the exit or exec in that user's shell start-up files";
  return refuseConnection(construct, "user", problem, fix);
}

function refuseLostConnection(construct: string, connection: Connection, stderr: string): never {
  const problem = `the connection to ${formatAddress(connection)} failed (${lastLine(stderr)})`;
  return refuseConnection(construct, "host", problem, "run it again; an apply finishes what the last one began");
}

function explainSshFailure(construct: string, connection: Connection, stderr: string): never {
  const { user, hostKey, waitSeconds } = connection;
  const address = formatAddress(connection);
  if (REFUSED_HOST_KEY.test(stderr)) {
    const isUnknown = /No \S+ host key is known/.test(stderr) && hostKey === undefined;
    const expected = hostKey === undefined ? "the one in your known_hosts" : "the declared one";
    const problem = `the host key of ${address} is not ${isUnknown ? "in your known_hosts" : expected}, so nothing was sent`;
    const fix = isUnknown
      ? "log in once with ssh and check its fingerprint, or give the key (--host-key in the CLI)"
      : "if the host was rebuilt, give its new key; if not, somebody may be in between";
    refuseConnection(construct, "hostKey", problem, fix);
  }
  if (REFUSED_LOGIN.test(stderr)) {
    const unusable = /Load key .*: (.*)/.exec(stderr)?.[1];
    const why = unusable === undefined ? "" : `, and the private key could not be read (${unusable.trim()})`;
    const problem = `${address} refused the login${user === undefined ? "" : ` of ${user}`}${why}`;
    const fix = unusable?.includes("bad permissions")
      ? "close the key's file to other users; on Windows, also set TEMP to a folder that only you can read"
      : "check the user and privateKey; a key with a passphrase goes in your SSH agent";
    refuseConnection(construct, "user", problem, fix);
  }
  if (isNotUp(stderr)) {
    const problem = `${address} cannot be reached${waitSeconds ? ` within ${waitSeconds} s` : ""} (${lastLine(stderr)})`;
    const fix = "check the address, the port and the firewall, or raise waitSeconds (--wait in the CLI)";
    refuseConnection(construct, "host", problem, fix);
  }
  return refuseLostConnection(construct, connection, stderr);
}

/** Sends standard output to the job's destination, or returns it if there is none. */
async function deliver(output: Readable, { attach, download }: Exchange): Promise<string> {
  if (attach) await pipeline(output, process.stdout, { end: false });
  else if (download === undefined) return text(output);
  else await pipeline(output, createWriteStream("", { fd: download, autoClose: false }));
  return "";
}

async function runProcess(construct: string, argv: readonly string[], job: Exchange, frame?: Frame): Promise<RawReply> {
  const [program = "", ...args] = argv;
  // Docker and kubectl look for a terminal on their output.
  const child = spawn(program, args, {
    stdio: [job.attach && !job.input ? "inherit" : "pipe", job.attach && !frame ? "inherit" : "pipe", "pipe"],
  });
  const output = new Unframer(frame?.mark);
  const errors = new Unframer(job.attach === "terminal" ? undefined : frame?.mark);
  child.stderr?.pipe(errors);
  // The other side may end before it has read all; its status says why.
  child.stdin?.on("error", () => undefined).write(job.input);
  if (child.stdin && job.upload)
    job
      .upload()
      .on("error", (error) => errors.destroy(error))
      .pipe(child.stdin);
  else if (!job.answer) child.stdin?.end();
  const answer = (said: Buffer | string): unknown =>
    child.stdin?.writableEnded === false && child.stdin.end(job.answer?.(said.toString()));
  if (job.answer) {
    output.once("inside", answer);
    // Something on the way may hold back the output until the input has ended.
    void setTimeout(SILENCE_MS, "", { ref: false }).then(answer);
  }
  try {
    const [[status], stdout, stderr] = await Promise.all([
      once(child, "close") as Promise<[number | null]>,
      child.stdout ? deliver(child.stdout.pipe(output), job) : "",
      text(errors),
    ]);
    const noise = errors.noise.toString();
    const streams =
      output.state === "before" ? { stdout: output.noise.toString(), stderr: noise + stderr } : { stdout, stderr };
    return { status: status ?? 1, ...streams, reached: output.state, noise };
  } catch (error) {
    child.kill();
    child.stdout?.destroy();
    const { code, path } = error as NodeJS.ErrnoException;
    if (code !== "ENOENT" || path !== program) throw error;
    const install = program === "ssh" ? "install the OpenSSH client" : "install it";
    // A batch file would need cmd.exe, which cannot pass every argument on as text.
    const fix = process.platform === "win32" ? `${install}, with ${program}.exe itself on PATH` : install;
    return refuse("not-found", { construct, field: "connection", problem: `this machine has no ${program}`, fix });
  }
}
