import { join } from "shlex";
import { KIT } from "../kit-paths";
import { CURL, FETCH } from "../programs";
import type { Harness } from "./harness";

export const ollama: Harness = {
  name: "ollama",
  program: "ollama",
  jobOptions: ["model"],
  needsModel: true,
  ignores: ["skills", "mcpServers", "permissions", "hooks", "statusLine"],
  installer: (version) => ({
    requires: [CURL, ["zstd", "zstd", "zstd"]],
    script: `case $(uname -m) in aarch64) arch=arm64 ;; *) arch=amd64 ;; esac
${FETCH} --output archive "https://ollama.com/download/ollama-linux-$arch.tar.zst?version=${version}"
tar --extract --no-same-owner --file archive
rm archive
test -x bin/ollama`,
  }),
  files: () => [],
  // It reads no files. A model with a system prompt of its own would be every account's to read on the server.
  headless: (_, __, model) => `cat "$HORIZON_KIT/${KIT.instructions}" - | ${join(["ollama", "run", model ?? ""])}`,
};
