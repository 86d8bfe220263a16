/* Users' scripts hold these words. `npm run surface` takes in a new one; none may go. */
import type { Command } from "commander";
import { expect, test } from "vitest";
import { createProgram } from "../../lib/cli/commands/program";

function lines(command: Command, above = ""): string[] {
  const name = `${above}${command.name()}`;
  const terms = (one) => [
    one.argChoices?.join("|"),
    one.defaultValue !== undefined && `default ${JSON.stringify(one.defaultValue)}`,
  ];
  const own = [
    ...command.registeredArguments.map((one) => [
      `${one.required ? "<" : "["}${one.name()}${one.variadic ? "..." : ""}${one.required ? ">" : "]"}`,
      ...terms(one),
    ]),
    ...command.options
      .toSorted((a, b) => a.name().localeCompare(b.name(), "en"))
      .map((one) => [one.flags, ...terms(one), one.mandatory && "required"]),
  ];
  return [
    [name, ...command.aliases()].join(", "),
    ...own.map((parts) => `  ${parts.filter(Boolean).join("; ")}`),
    ...command.commands
      .toSorted((a, b) => a.name().localeCompare(b.name(), "en"))
      .flatMap((one) => lines(one, `${name} `)),
  ];
}

test("the CLI's commands, arguments and flags are as pinned", async () => {
  await expect(`${lines(createProgram()).join("\n")}\n`).toMatchFileSnapshot("surface/commands.txt");
});
