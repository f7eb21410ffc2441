// Run from the root of the checkout, to which the patterns are relative.
import js from "@eslint/js";
import globals from "globals";

export default [
  js.configs.recommended,
  { ignores: ["service/**"], languageOptions: { globals: globals.node } },
  {
    files: ["service/api/console/**/*.js"],
    languageOptions: { globals: globals.browser },
    rules: { "max-lines-per-function": ["error", 70] },
  },
];
