#!/bin/sh
# @BRAND@ host script for the install "@ID@". Written by horizon-iac. Run it with --help.
set -eu
export PATH="/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin${PATH:+:$PATH}"
@REFUSE_SELINUX@
if [ "${1:-}" = apply ] || [ "${1:-}" = restore ] && [ -x @READY@ ]; then @READY@ >&2 </dev/null; fi
@INSTALL_MISSING@

# Where sh is bash, it keeps here-documents in TMPDIR, and every disk may be full.
temporary=${TMPDIR:-/tmp}
if [ -w /run ]; then TMPDIR=/run; fi
## V8 gets one helper thread, as a job's hooks run this within the job's limit on tasks.
## The loader is in ES5, so that a Node that is too old can still say so.
## END is a placeholder because the runtime holds this file, where the real line would end the here-document early.
run() { TMPDIR=$temporary; exec node --title=horizon_aios_provision --v8-pool-size=1 -e '
if (parseInt(process.versions.node, 10) < 18) {
  console.error("@BRAND@: this host has Node " + process.version + ". Fix: install Node 18 or later on it.");
  process.exit(1);
}
var fs = require("fs"), program = fs.readFileSync(3), model = fs.readFileSync(4, "utf8");
function digest(bytes) { return require("crypto").createHash("sha256").update(bytes).digest("hex"); }
function readIfThere(path) { try { return fs.readFileSync(path); } catch (error) { return Buffer.alloc(0); } }
function modelEnd(script) { return script.indexOf("\nHORIZON_AIOS_MODEL\n"); }
function runtimeOf(script) { return script.subarray(modelEnd(script) + 20, script.lastIndexOf("@END@")); }
function receive(size) {
  for (var bytes = Buffer.alloc(size), at = 0, count = 1; at < size && count; at += count) count = fs.readSync(0, bytes, at, size - at);
  if (at < size) process.exit(1);
  return bytes;
}
if (model === "") {
  model = program.toString("utf8", program.lastIndexOf("\n", modelEnd(program) - 1), modelEnd(program));
  program = runtimeOf(program);
}
// A client may give only the digest and size of the runtime, and send it if the script of the last apply holds another.
var absent = /^(\w{64}) (\d+)\n$/.exec(program.subarray(0, 99)), hasIt = false;
function receiveRuntime() { return String(receive(1)) === "+" && receive(Number(absent[2])); }
if (absent) {
  program = runtimeOf(readIfThere("@COMMAND@"));
  hasIt = digest(program) === absent[1];
  fs.writeSync(1, hasIt ? "@HAS_RUNTIME@\n" : "@WANTS_RUNTIME@\n");
  if (!hasIt) program = receiveRuntime();
}
// An apply leaves what V8 has compiled, where only root can reach it. It serves the same runtime on the same Node.
var key = digest(process.version + (absent ? absent[1] : digest(program))), kept = readIfThere("@COMPILED@");
var source = String(program), loaded = {}, cachedData = kept.toString("latin1", 0, 64) === key ? kept.subarray(64) : undefined;
var script = new (require("vm").Script)("(function (module, require) {" + source + "\n})", { filename: "horizon_aios_runtime.js", cachedData: cachedData });
function compiled() { return Buffer.concat([Buffer.from(key), script.createCachedData()]); }
script.runInThisContext()(loaded, require);
if (hasIt) receiveRuntime();
loaded.exports.main(source, JSON.parse(model), process.argv.slice(1), script.cachedDataRejected === false ? undefined : compiled);
' -- "$@"; }
## dash forks a writer for a long here-document, which Node never reaps. So a service reads both from the script's file.
if [ "$0" = @COMMAND@ ]; then run "$@" 3<@COMMAND@ 4</dev/null; fi
run "$@" 4<<'HORIZON_AIOS_MODEL' 3<<'@END@'
@MODEL@
HORIZON_AIOS_MODEL
@RUNTIME@
@END@
