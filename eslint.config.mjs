import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import tseslint from "typescript-eslint";

const engines = { group: ["@pulumi/*", "cdktf", "cdktn"], message: "Only providers/ may import an engine." };
const downstream = {
  group: ["**/runtime/*", "**/transport/*", "**/cli/*", "**/providers/**", "node:child_process"],
  message: "Data flows one way: this layer is pure.",
};

export default defineConfig(
  { ignores: ["dist"] },
  js.configs.recommended,
  tseslint.configs.recommended,
  { rules: { "@typescript-eslint/no-unused-vars": ["error", { ignoreRestSiblings: true }] } },
  {
    files: ["lib/**/*.ts", "providers/**/*.ts"],
    extends: [tseslint.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      "@typescript-eslint/explicit-function-return-type": ["error", { allowExpressions: true }],
      "@typescript-eslint/switch-exhaustiveness-check": ["error", { considerDefaultExhaustiveForUnions: true }],
      "@typescript-eslint/no-unused-vars": ["error", { ignoreRestSiblings: true }],
    },
  },
  { files: ["lib/**/*.ts"], rules: { "no-restricted-imports": ["error", { patterns: [engines] }] } },
  {
    files: [
      "lib/{constructs,documents,context,fleet,long-tasks,model,network,policy,posture,review,teams,workspace,targets}/**/*.ts",
    ],
    rules: { "no-restricted-imports": ["error", { patterns: [engines, downstream] }] },
  },
  {
    files: ["test/**/*.cjs"],
    languageOptions: {
      globals: { require: false, process: false, console: false, __dirname: false, exports: false, Buffer: false },
    },
    rules: { "@typescript-eslint/no-require-imports": "off" },
  },
);
