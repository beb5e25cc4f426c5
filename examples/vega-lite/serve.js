// Serves the page on this machine, with its script bundled in memory.

import { context } from "esbuild";

const here = import.meta.dirname;
const bundler = await context({
  entryPoints: [`${here}/page.js`],
  bundle: true,
  format: "esm",
  outdir: `${here}/dist`,
  write: false,
});
const port = Number(process.env.PORT ?? 8080);
const server = await bundler.serve({ servedir: here, host: "127.0.0.1", port });
console.log(`open http://127.0.0.1:${server.port}`);
