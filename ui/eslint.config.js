import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import ts from "typescript-eslint";

export default defineConfig(js.configs.recommended, {
	files: ["**/*.ts", "**/*.tsx"],
	extends: [ts.configs.strictTypeChecked],
	languageOptions: { parserOptions: { projectService: true } },
	rules: {
		"@typescript-eslint/restrict-template-expressions": ["error", { allowNumber: true }],
		"@typescript-eslint/no-confusing-void-expression": ["error", { ignoreArrowShorthand: true }],
		"@typescript-eslint/no-floating-promises": [
			"error",
			{ allowForKnownSafeCalls: [{ from: "package", package: "node:test", name: ["test", "describe"] }] },
		],
		eqeqeq: "error",
		"no-restricted-properties": [
			"error",
			...["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({
				property,
				message: "Names from a trace are text.",
			})),
		],
	},
});
