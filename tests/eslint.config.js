// Undefined names are left to tsc, which knows the browser's own.
const js = require("@eslint/js");

module.exports = [
    js.configs.recommended,
    {
        rules: {
            "eqeqeq": "error",
            "no-shadow": "error",
            "no-undef": "off",
            "no-var": "error",
            "prefer-const": "error",
        },
    },
    { files: ["tests/**", "bench/**"], languageOptions: { sourceType: "commonjs" } },
];
