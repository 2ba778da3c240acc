// node launch.mjs PACKAGE_FOLDER SEED.json
// Each line on stdin starts an empty GitHub and prints its port. Closing stdin ends it all.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";

const [packageFolder, seedFile] = process.argv.slice(2);
// The package's own command doesn't start on Node 20, but its API does.
const { createEmulator } = await import(pathToFileURL(join(packageFolder, "dist", "api.js")));

let running;
for await (const _ of createInterface({ input: process.stdin })) {
  // Unlike reset(), a new one forgets the requests that count against the rate limit.
  running?.close();
  const seed = JSON.parse(readFileSync(seedFile, "utf8"));
  running = await createEmulator({ service: "github", hostname: "127.0.0.1", port: 0, seed });
  console.log(new URL(running.url).port);
}
process.exit(0);
