import js from "@eslint/js";
import globals from "globals";

const UNCHECKED = ["api", "app", "dom", "files", "graph", "history", "recall", "reflect"];
const WIDTH = 120;

/** A file must ask for tsc, or it would pass unseen, and must keep to the width. */
const shape = {
  create: (context) => ({
    Program() {
      const { lines } = context.sourceCode;
      const report = (at, message) => context.report({ loc: { line: at + 1, column: 0 }, message });
      if (lines[0] !== "// @ts-check") report(0, "Open the file with `// @ts-check`.");
      lines.forEach((line, at) => line.length > WIDTH && report(at, `Keep lines to ${WIDTH} characters.`));
    },
  }),
};

export default [
  { ignores: UNCHECKED.map((name) => `**/${name}.js`) },
  js.configs.recommended,
  {
    languageOptions: { globals: globals.browser },
    plugins: { page: { rules: { shape } } },
    rules: { "page/shape": "error", eqeqeq: "error", "no-var": "error", "prefer-const": "error" },
  },
];
