import js from "@eslint/js";
import { defineConfig, globalIgnores } from "eslint/config";
import globals from "globals";
import typescript from "typescript-eslint";

const pages = ["server/viewer/**", "examples/vega-lite/page.js"];

export default defineConfig(
  globalIgnores(["target", "**/dist", "client/typescript/src/gen", "server/viewer/scened.js"]),
  js.configs.recommended,
  { rules: { eqeqeq: ["error", "smart"], "prefer-const": "error", "no-var": "error" } },
  { ignores: pages, languageOptions: { globals: globals.nodeBuiltin } },
  // Browser tests hold functions that run in the page.
  { files: [...pages, "tests/**"], languageOptions: { globals: globals.browser } },
  {
    files: ["**/*.ts"],
    extends: [typescript.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
  },
);
