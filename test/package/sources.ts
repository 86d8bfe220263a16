import { cpSync, existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { exec, must, PROJECT } from "../support/shell";

/** A copy of the working tree, without what git ignores. */
async function copyTree(to: string) {
  const listed = await must(exec(["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]));
  mkdirSync(to);
  for (const file of listed.split("\0"))
    if (file && existsSync(`${PROJECT}/${file}`)) cpSync(`${PROJECT}/${file}`, `${to}/${file}`);
  return to;
}

/** `npm pack` of the present build. In the checkout itself, `prepare` would remove dist under the other tests. */
export async function pack(folder: string) {
  const cwd = await copyTree(`${folder}/tree`);
  cpSync(`${PROJECT}/dist`, `${cwd}/dist`, { recursive: true });
  const manifest = JSON.parse(readFileSync(`${cwd}/package.json`, "utf8"));
  delete manifest.scripts.prepare;
  writeFileSync(`${cwd}/package.json`, JSON.stringify(manifest));
  const [{ filename, files }] = JSON.parse(await must(exec(["npm", "pack", "--json"], { cwd })));
  return { tarball: `${cwd}/${filename}`, files: files.map(({ path }) => path) as string[] };
}

/** The URL of a repository that holds the working tree, and no build. */
export async function gitUrl(folder: string) {
  const cwd = await copyTree(`${folder}/horizon-iac`);
  const git = (...args: string[]) =>
    must(exec(["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid", ...args], { cwd }));
  await git("init", "--quiet");
  await git("add", "--all");
  await git("commit", "--quiet", "--message=Test");
  return `git+file://${cwd}#${await git("rev-parse", "HEAD")}`;
}
