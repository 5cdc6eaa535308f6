import js from "@eslint/js";
import { defineConfig, globalIgnores } from "eslint/config";
import typescript from "typescript-eslint";

const markup = "/^(innerHTML|outerHTML|insertAdjacentHTML|dangerouslySetInnerHTML)$/";

export default defineConfig(
  globalIgnores(["**/dist/", ".cache/"]),
  js.configs.recommended,
  {
    extends: [typescript.configs.strict],
    // The compiler knows which names exist.
    rules: { "no-undef": "off", eqeqeq: "error" },
  },
  {
    files: ["extension/**/*.{ts,tsx}"],
    extends: [typescript.configs.strictTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      "@typescript-eslint/no-confusing-void-expression": [
        "error",
        { ignoreArrowShorthand: true, ignoreVoidReturningFunctions: true },
      ],
      "@typescript-eslint/restrict-template-expressions": ["error", { allowNumber: true }],
      "no-restricted-syntax": [
        "error",
        { selector: `:matches(Identifier, JSXIdentifier)[name=${markup}]`, message: "Providers' text must stay text." },
      ],
    },
  },
);
