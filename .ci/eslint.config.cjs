const js = require("@eslint/js");

/** @type {import("eslint").Linter.Config[]} */
module.exports = [js.configs.recommended, { languageOptions: { globals: { document: "readonly" } } }];
