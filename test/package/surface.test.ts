/* What users can import and type. After a deliberate addition, `npm run surface` writes these files anew. */
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { relative } from "node:path";
import { Extractor, ExtractorConfig } from "@microsoft/api-extractor";
import { format } from "prettier";
import ts from "typescript";
import { expect, onTestFinished, test } from "vitest";
import { PROJECT } from "../support/shell";
import { ENTRY_POINTS, MANIFEST } from "./entry-points";
import { reference } from "./reference";

const FILES = ENTRY_POINTS.map(({ types }) => types);
const compilerOptions = { module: "node20", strict: true, skipLibCheck: true, types: ["node"] };

test("the API report is current", async () => {
  const folder = mkdtempSync(`${tmpdir()}/horizon-api-`);
  onTestFinished(() => rmSync(folder, { recursive: true }));
  // A namespace for each entry point, so that the types which they share stand once.
  const lines = ENTRY_POINTS.map(({ name, types }) => {
    const namespace = name.replace(/\W/g, "_");
    return `import * as ${namespace} from "${relative(folder, types).replace(/\.d\.ts$/, "")}";\nexport { ${namespace} };\n`;
  });
  const entry = `${folder}/index.d.ts`;
  writeFileSync(entry, lines.join(""));
  const config = ExtractorConfig.prepare({
    configObjectFullPath: undefined,
    packageJsonFullPath: `${PROJECT}/package.json`,
    configObject: {
      projectFolder: PROJECT,
      mainEntryPointFilePath: entry,
      newlineKind: "lf",
      compiler: { overrideTsconfig: { compilerOptions, files: [entry] } },
      // A type that has no export of its own still shapes those that have.
      apiReport: {
        enabled: true,
        includeForgottenExports: true,
        reportFileName: "report",
        reportFolder: folder,
        reportTempFolder: folder,
      },
    },
  });
  const { errorCount } = Extractor.invoke(config, {
    localBuild: true,
    messageCallback: (message) => (message.handled = true),
  });
  expect(errorCount).toBe(0);
  await expect(readFileSync(`${folder}/report.api.md`, "utf8")).toMatchFileSnapshot("surface/horizon-iac.api.md");
});

test("docs/reference.md is current, and describes every prop of the constructs", async () => {
  const typesOf = (subpath: string) => ENTRY_POINTS.find(({ name }) => name === `horizon-iac${subpath}`)!.types;
  const program = ts.createProgram(FILES, ts.convertCompilerOptionsFromJson(compilerOptions, PROJECT).options);
  const { page, undescribed } = reference(program, [
    { title: "`horizon-iac`", types: typesOf("") },
    { title: "`horizon-iac/pulumi`", types: typesOf("/pulumi") },
    { title: "`horizon-iac/pulumi/command`", types: typesOf("/pulumi/command") },
    { title: "`horizon-iac/cdktf` and `horizon-iac/cdktn`", types: typesOf("/cdktf") },
  ]);
  await expect(await format(page, { ...MANIFEST.prettier, parser: "markdown" })).toMatchFileSnapshot(
    "../../docs/reference.md",
  );
  expect(undescribed.filter((prop) => prop.includes("/dist/lib/constructs/"))).toEqual([]);
});
