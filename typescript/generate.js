// Writes src/schema.ts from the binary's OpenAPI document. With --check, fails if that would change it.

import { readFile, writeFile } from "node:fs/promises";
import process from "node:process";

import openapi, { astToString } from "openapi-typescript";

import { serve } from "./tests/server.js";

const file = new URL("src/schema.ts", import.meta.url);
const server = await serve();
const document = await fetch(`${server.url}/openapi.json`)
  .then((response) => response.json())
  .finally(server.stop);
const types = await openapi(document, { defaultNonNullable: false, emptyObjectsUnknown: true });
const text = `// Generated from the server's OpenAPI document by \`npm run generate\`. Do not edit.\n\n${astToString(types)}`;

if (!process.argv.includes("--check")) {
  await writeFile(file, text);
} else if (text !== (await readFile(file, "utf8"))) {
  console.error("src/schema.ts is stale. Run `npm run generate` in typescript/.");
  process.exitCode = 1;
}
