// run-commands.cjs FILE: runs each of the CLI's command lines in that JSON file, and writes what it printed to
// out/NAME.txt. They share one process, because Wine is slow to start one.
const { once } = require("node:events");
const { mkdirSync, readFileSync, writeFileSync } = require("node:fs");
const { setImmediate } = require("node:timers");

const CLI = require.resolve("../../dist/lib/cli/main.js");

async function main() {
  mkdirSync("out");
  // Each load of the CLI adds its listeners.
  for (const emitter of [process, process.stdout, process.stderr]) emitter.setMaxListeners(0);
  for (const [name, args] of Object.entries(JSON.parse(readFileSync(process.argv[2], "utf8")))) {
    let printed = "";
    process.stdout.write = process.stderr.write = (text) => Boolean((printed += text));
    process.exitCode = 0;
    process.argv = [process.execPath, CLI, ...args];
    delete require.cache[CLI];
    require(CLI);
    // Node emits the event again only if its loop has had work since.
    setImmediate(() => undefined);
    await once(process, "beforeExit");
    writeFileSync(`out/${name}.txt`, `${printed}exit ${process.exitCode}\n`);
  }
  process.exitCode = 0;
}
main();
