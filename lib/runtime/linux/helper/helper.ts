import { spawn } from "node:child_process";
import { constants, readlinkSync, readSync, writeSync } from "node:fs";
import type { Socket } from "node:net";
import { constants as system } from "node:os";
import { own } from "../../../core/collections";
import { oneLine } from "../../../core/text";
import { HANDLE, O_PATH } from "../descriptors";
import { errnoName } from "../errors";
import { plainEnvironment } from "../programs";
import { bytesOf } from "../raw-paths";
import COPY from "./copy.pl";
import INODES from "./inodes.pl";
import MESSAGES from "./messages.pl";
import PATHS from "./paths.pl";
import PROGRAMS from "./programs.pl";
import WALK from "./walk.pl";

/*
 * Node has no call for ACLs, and each of its file calls costs several times the kernel's own work. So a Perl program,
 * the helper, does the work that is the same for thousands of files. All its strings have one character for each byte.
 */

type Calls = Record<"setxattr" | "statx" | "utimensat" | "openat" | "close", number>;

const GENERIC: Calls = { setxattr: 5, statx: 291, utimensat: 88, openat: 56, close: 57 };
/** The numbers of Linux's system calls, by `process.arch`. */
const CALLS: Readonly<Record<string, Calls>> = {
  x64: { setxattr: 188, statx: 332, utimensat: 280, openat: 257, close: 3 },
  arm64: GENERIC,
  riscv64: GENERIC,
  loong64: GENERIC,
  arm: { setxattr: 226, statx: 397, utimensat: 348, openat: 322, close: 6 },
  ia32: { setxattr: 226, statx: 383, utimensat: 320, openat: 295, close: 6 },
  ppc64: { setxattr: 209, statx: 383, utimensat: 304, openat: 286, close: 6 },
  s390x: { setxattr: 224, statx: 379, utimensat: 315, openat: 288, close: 6 },
};

function numbers(): Record<string, number> {
  const calls = own(CALLS, process.arch);
  if (!calls) throw new Error(`horizon-iac does not know the system calls of ${process.arch} processors`);
  const { O_WRONLY, O_CREAT, O_EXCL, O_NONBLOCK } = constants;
  // The calls for extended attributes are numbered in one order everywhere.
  const xattrs = { getxattr: calls.setxattr + 3, lgetxattr: calls.setxattr + 4, removexattr: calls.setxattr + 9 };
  return {
    ...system.errno,
    ...calls,
    ...xattrs,
    O_PATH,
    O_NONBLOCK,
    handle: HANDLE,
    create: O_WRONLY | O_CREAT | O_EXCL,
  };
}

/** Node gives no other way to talk to a child without its event loop. */
interface Pipe extends Socket {
  readonly _handle: { readonly fd: number; setBlocking(blocking: boolean): void };
}

const READ_AT_ONCE = 64 * 1024;

class Helper {
  private readonly socket: Pipe;
  private unread = Buffer.alloc(0);

  constructor() {
    const program = [MESSAGES, INODES, PATHS, COPY, WALK, PROGRAMS, "serve();"].flatMap((part) => ["-e", part]);
    const child = spawn("perl", [...program, ...Object.entries(numbers()).flat().map(String)], {
      cwd: "/",
      env: plainEnvironment(),
      stdio: ["ignore", "ignore", process.env.HORIZON_TRACE ? "inherit" : "ignore", "pipe"],
    });
    child.on("error", () => undefined).unref();
    if (child.pid === undefined) throw new Error("perl could not be started");
    this.socket = (child.stdio[3] as Pipe).on("error", () => undefined).unref();
    this.socket._handle.setBlocking(true);
  }

  send(strings: readonly string[]): void {
    const message = Buffer.allocUnsafe(strings.reduce((size, { length }) => size + 4 + length, 4));
    let end = message.writeUInt32BE(message.length - 4);
    for (const one of strings) end += 4 + message.write(one, message.writeUInt32BE(one.length, end), "latin1");
    for (let sent = 0; sent < end;) sent += this.transfer((fd) => writeSync(fd, message, sent));
  }

  receive(): string[] {
    const [message, strings] = [this.take(this.take(4).readUInt32BE()), [] as string[]];
    for (let start = 4, end; start <= message.length; start = end + 4)
      strings.push(message.toString("latin1", start, (end = start + message.readUInt32BE(start - 4))));
    return strings;
  }

  stop(): void {
    this.socket.destroy();
  }

  private take(count: number): Buffer {
    if (this.unread.length < count) {
      const more = Buffer.allocUnsafe(count + READ_AT_ONCE);
      let end = this.unread.copy(more);
      while (end < count) end += this.transfer((fd) => readSync(fd, more, end, more.length - end, null));
      this.unread = more.subarray(0, end);
    }
    const taken = this.unread.subarray(0, count);
    this.unread = this.unread.subarray(count);
    return taken;
  }

  private transfer(move: (descriptor: number) => number): number {
    for (;;) {
      try {
        const count = move(this.socket._handle.fd);
        if (count > 0) return count;
      } catch (error) {
        const { code = "" } = error as NodeJS.ErrnoException;
        if (code === "EINTR") continue;
        if (!["EPIPE", "ECONNRESET"].includes(code)) throw error;
      }
      throw new Error("perl, which reads and sets ACLs for us, ended early; HORIZON_TRACE=1 shows what it said");
    }
  }
}

let running: Helper | undefined;

function stop(): void {
  running?.stop();
  running = undefined;
}

/** A caller with other work to do first can let the helper start meanwhile. */
export function startHelper(): Helper {
  // It lasts until the event loop next turns, so a service keeps none.
  if (!running) setImmediate(stop).unref();
  return (running ??= new Helper());
}

/** Handles one kind of message that comes before a request's result. What it returns is the reply. */
export type Listener = (strings: string[]) => string[] | void;

/** Calls a sub of the helper, and returns its result. A listener may not make a request of its own. */
export function request(strings: readonly string[], listeners: Readonly<Record<string, Listener>> = {}): string[] {
  const helper = startHelper();
  try {
    for (helper.send(strings); ;) {
      const [kind = "", ...rest] = helper.receive();
      if (kind === "done") return rest;
      if (kind === "failed") throw failure(rest);
      const reply = listeners[kind]?.(rest);
      if (reply) helper.send(reply);
    }
  } catch (error) {
    // It may be in the middle of a request.
    stop();
    throw error;
  }
}

function failure([errno, message = ""]: string[]): Error {
  const code = errno === "0" ? undefined : errnoName(Number(errno));
  return Object.assign(new Error(oneLine(bytesOf(message).toString())), { code });
}

let self: string | undefined;

/** The path by which the helper reaches one of our descriptors. */
export function shared(descriptor: number): string {
  return `/proc/${(self ??= readlinkSync("/proc/self"))}/fd/${descriptor}`;
}
