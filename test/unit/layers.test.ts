import { Linter } from "eslint";
import { parser } from "typescript-eslint";
import { expect, test } from "vitest";
import config from "../../eslint.config.mjs";
import { PROJECT } from "../support/shell";

// The rule alone, as the others would load the whole program's types.
const { files, plugins, rules } = config.find((part) => part.plugins?.design);
const alone = { files, plugins, languageOptions: { parser }, rules: { "design/layers": rules["design/layers"] } };
const lint = (file, code) =>
  new Linter({ cwd: PROJECT }).verify(code, alone, `${PROJECT}/${file}`).map(({ message }) => message);

test.each([
  ["lib/model/a.ts", 'import "../compiler/compile";', "is a later layer"],
  ["lib/model/a.ts", 'import type { Rule } from "../posture/rules";', "is a later layer"],
  ["lib/model/a.ts", 'type Rule = import("../posture/rules").Rule;', "is a later layer"],
  ["lib/model/a.ts", 'export * from "../workspace/harnesses";', "is a later layer"],
  ["lib/runtime/system/a.ts", 'void import("../../transport/ssh");', "is a later layer"],
  ["lib/model/faults.ts", 'import "./fields";', "imports this file in turn"],
  ["lib/compiler/a.ts", 'import "node:fs";', "is pure"],
  ["lib/targets/host/plan/a.ts", 'require("child_process");', "is pure"],
  ["lib/network/a.ts", 'import { connect, isIP } from "node:net";', "is pure"],
  ["lib/network/a.ts", 'import * as isIP from "node:net";', "is pure"],
  ["lib/cli/a.ts", 'import "@pulumi/pulumi";', "Only providers/pulumi"],
  ["providers/binding/a.ts", 'import "cdktn";', "Only providers/cdktf"],
  ["providers/pulumi/a.ts", 'import "cdktf/lib/tokens";', "Only providers/cdktf"],
  ["providers/cdktf/a.ts", 'import "../pulumi";', "is an entry point"],
  ["providers/pulumi/a.ts", 'import "../cdktf/host";', "is an entry point"],
  ["lib/extras/a.ts", "export {};", "Give lib/extras a row"],
  ["lib/model/extras/a.ts", "export {};", "Give lib/model/extras a row"],
  ["lib/cli/a.ts", 'import "../../test/support/shell";', "is in no row"],
])("lint refuses %s: %s", (file, code, message) => {
  expect(lint(file, code)).toEqual([expect.stringContaining(message)]);
});

test.each([
  ["lib/compiler/a.ts", 'import "../model/faults"; import "./compile"; import "node:path";'],
  ["lib/network/a.ts", 'import { isIP } from "node:net";'],
  ["lib/files/a.ts", 'import "node:fs";'],
  ["providers/pulumi/a.ts", 'import "@pulumi/pulumi"; import "../binding/host";'],
])("lint allows %s: %s", (file, code) => {
  expect(lint(file, code)).toEqual([]);
});
