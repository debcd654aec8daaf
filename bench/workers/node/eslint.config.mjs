import sdk from "../../../clientsdk/typescript/eslint.config.mjs";

export default [
  ...sdk,
  {
    files: ["*.mts"],
    languageOptions: { parserOptions: { project: ["tsconfig.json"], tsconfigRootDir: import.meta.dirname } },
  },
];
