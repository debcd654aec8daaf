// Builds lib/: the types, and each entry point as one file for Node and one for bundlers.

import { execFileSync } from "node:child_process";
import { copyFileSync, readFileSync, rmSync, writeFileSync } from "node:fs";

import { buildSync } from "esbuild";

const common = { bundle: true, platform: "node", target: "node20.4", logLevel: "warning" };

for (const directory of ["lib", "build/src"]) rmSync(directory, { recursive: true, force: true });
execFileSync(process.execPath, ["node_modules/typescript/bin/tsc"], { stdio: "inherit" });

// Names stay, for stack traces and profiles.
const background = { entryPoints: ["src/background/main.ts"], minifyWhitespace: true, lineLimit: 500, write: false };
const [{ text }] = buildSync({ ...common, ...background }).outputFiles;

const entries = { entryPoints: ["src/index.ts", "src/testing.ts"], outdir: "lib" };
const define = { BACKGROUND_SCRIPT: JSON.stringify(text) };
buildSync({ ...common, ...entries, define, format: "cjs" });
buildSync({ ...common, ...entries, define, format: "esm", outExtension: { ".js": ".mjs" } });

copyFileSync("../../LICENSE", "lib/LICENSE");
const [bsdLicence] = /^(\/\/.*\n)+/.exec(
  readFileSync("node_modules/@bufbuild/protobuf/dist/esm/wire/varint.js", "utf8"),
);
writeFileSync(
  "lib/NOTICE",
  "This package contains part of @bufbuild/protobuf, copyright Buf Technologies, Inc., under the licence in LICENSE.\n" +
    `Its varint code is under these terms:\n\n${bsdLicence.replaceAll(/^\/\/ ?/gm, "")}`,
);
