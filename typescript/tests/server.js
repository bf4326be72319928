// The real server, on a free port and in a folder of its own.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import process from "node:process";
import { fileURLToPath } from "node:url";

const binary = process.env.DIFFMEM_BINARY ?? fileURLToPath(new URL("../../target/debug/diffmem", import.meta.url));

/** No key or setting of the person who runs it is used. */
export async function serve(settings = {}) {
  const folder = await mkdtemp(join(tmpdir(), "diffmem-"));
  const env = { DATA_DIR: folder, PORT: "0", RECALL_EMBEDDER: "none", ...settings };
  const child = spawn(binary, { env, stdio: ["ignore", "ignore", "pipe"] });
  const ended = once(child, "close");
  const url = await new Promise((resolve, reject) => {
    let log = "";
    child.stderr.on("data", (text) => {
      const found = /listening on (\S+),/.exec((log += text));
      if (found) resolve(found[1]);
    });
    ended.then(() => reject(new Error(`The server did not start: ${log}`)), reject);
  });
  return {
    url,
    /** It still accepts connections, and answers none. */
    hang: () => child.kill("SIGSTOP"),
    async stop() {
      child.kill("SIGKILL");
      await ended;
      await rm(folder, { recursive: true, force: true, maxRetries: 3 });
    },
  };
}
