// Loaded into the runtime on a lab host, in front of every call that changes the host.
// At the call numbered AT, it kills the run, or runs the shell command THEN and goes on. With neither, it counts them.
const childProcess = require("node:child_process");
const fs = require("node:fs");

const { AT, THEN } = process.env;
const { spawnSync } = childProcess;
const READERS = ["getent", "flock", "cvtsudoers", "sudo", "perl", "sshd"];
let calls = 0;

function interpose(module, name, changes = () => true) {
  const original = module[name];
  module[name] = (...args) => {
    if (changes(...args) && ++calls === Number(AT)) {
      if (THEN) spawnSync("sh", ["-c", THEN]);
      else process.kill(process.pid, "SIGKILL");
    }
    return original(...args);
  };
}

for (const name of ["mkdirSync", "renameSync", "symlinkSync", "chownSync", "chmodSync", "unlinkSync"])
  interpose(fs, name);
interpose(childProcess, "spawnSync", (program) => THEN || !READERS.includes(program.split("/").pop()));
// A message to the helper starts with two lengths, and then its kind.
const CHANGING = THEN ? /^(change_handles|run_program|goes on|walk|read_)/ : /^(change_handles|run_program|goes on)/;
interpose(fs, "writeSync", (_, data) => Buffer.isBuffer(data) && CHANGING.test(data.toString("latin1", 8, 30)));
process.on("exit", () => console.error(`calls=${calls}`));
