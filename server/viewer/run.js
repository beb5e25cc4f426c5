// The text box that runs a pasted stream, and its report.

import { access } from "./credential.js";
import { byId, fill, h, icon, say, set } from "./dom.js";
import { brief, count, explain, number } from "./format.js";
import { client } from "./server.js";
import { openTab } from "./tabs.js";

/** @import { RunResult, Session } from "./scened.js" */

/** @typedef {"good" | "warning" | "error" | ""} Tone */

const MOST_LISTED = 500;
const SYMBOLS = { good: "check", warning: "info", error: "cross" };

const form = byId("run-form", HTMLFormElement);
const box = byId("run-text", HTMLTextAreaElement);
const undo = byId("run-undo");

/**
 * Where text runs: a session, and the timeline that is open.
 * @typedef {{session: Session, compositionId?: string}} Target
 */

/** @type {Target | undefined} */
let target;
let stepId = "";
let busy = false;

/**
 * @param {Tone} tone
 * @param {string} text
 */
function summarise(tone, text) {
  say(set(byId("run-summary"), { class: `callout ${tone}` }), text);
}

/**
 * @param {keyof typeof SYMBOLS} tone
 * @param {string} title
 * @param {string} aside
 * @param {HTMLElement} detail
 */
function line(tone, title, aside, detail) {
  return h("li", tone, icon(SYMBOLS[tone]), h("b", "cut", title), h("small", "", aside), detail);
}

/** @param {RunResult["records"][number]} record */
function recordLine({ seq, tool, status, problem, result }) {
  const aside = `${seq ? `#${seq} ` : ""}${status}`;
  if (problem) return line("error", tool || "Record", aside, h("p", "", problem.message));
  const fields = Object.entries(result ?? {}).map(([name, value]) =>
    brief(`${name}: ${value}`, 200),
  );
  const details = h(
    "details",
    "",
    h("summary", "cut", fields[0] ?? "No result"),
    h("p", "", fields.slice(1).join("\n")),
  );
  return line("good", tool, aside, details);
}

/** @param {RunResult["problems"][number]} problem */
function problemLine({ fatal, message }) {
  return line(fatal ? "error" : "warning", fatal ? "Fatal" : "Note", "", h("p", "", message));
}

/**
 * @template Item
 * @param {string} title
 * @param {Item[]} items
 * @param {(item: Item) => HTMLElement} draw
 * @param {boolean} truncated The server left some out.
 */
function listing(title, items, draw, truncated) {
  if (items.length === 0) return [];
  const list = set(h("ol", "", ...items.slice(0, MOST_LISTED).map(draw)), { "aria-label": title });
  const rest =
    (truncated || items.length > MOST_LISTED) && h("p", "note", "The rest are not listed.");
  return [h("h2", "", title), list, rest];
}

/**
 * @param {RunResult} result
 * @param {boolean} dryRun
 */
function report({ accepted, problems, records, summary, recordsTruncated, truncated }, dryRun) {
  const { executed, failed, skipped, feedback, warning } = summary;
  const missed = failed + skipped;
  const ran = `${count(executed, "record")} ${dryRun ? "would run" : "ran"}`;
  if (!accepted) summarise("error", "Nothing ran. Mend the problems below.");
  else if (missed)
    summarise("warning", `${ran}, and ${number(missed)} ${dryRun ? "would fail" : "failed"}.`);
  else summarise("good", `${ran}.`);

  const [good, bad] = [false, true].map((is) =>
    records.filter(({ problem }) => Boolean(problem) === is),
  );
  fill(
    byId("run-report"),
    accepted && !missed && warning && h("p", "note", warning),
    ...listing("Problems", problems, problemLine, truncated),
    ...listing(dryRun ? "Would fail" : "Failed", bad, recordLine, accepted && bad.length < missed),
    ...(feedback
      ? [
          h(
            "details",
            "feedback",
            h("summary", "", "Feedback for the model"),
            h("pre", "", feedback),
          ),
        ]
      : []),
    ...listing(dryRun ? "Would run" : "Ran", good, recordLine, recordsTruncated),
  );
  if (dryRun) return;
  stepId = executed ? summary.stepId : "";
  undo.hidden = !stepId;
}

/**
 * Does one thing at a time, and shows its outcome unless another session has been opened.
 * @param {string} doing
 * @param {(on: Target) => Promise<() => void>} job Returns what shows the outcome.
 */
async function attempt(doing, job) {
  const on = target;
  if (!on || busy) return;
  busy = true;
  summarise("", doing);
  const show = await job(on).catch((error) => () => summarise("error", explain(error)));
  busy = false;
  if (on.session === target?.session) show();
}

/** Fills the box with the example that models are given. */
export function insertExample() {
  openTab("run");
  return attempt("", async () => {
    const { contract } = await client.protocol();
    return () => {
      // Added to the end, so that nothing that was typed is lost.
      box.value = `${box.value.trimEnd()}\n\n${Object(contract).example}`.trimStart();
      box.scrollLeft = 0;
      byId("run").focus();
    };
  });
}

/** @param {Target} next */
export function aimRuns(next) {
  if (next.session !== target?.session) {
    undo.hidden = true;
    fill(byId("run-report"));
    summarise("", access.readOnly ? "This token is read-only, so it cannot run text." : "");
  }
  target = next;
}

form.hidden = access.readOnly;
form.addEventListener("submit", (event) => {
  event.preventDefault();
  const dryRun = event.submitter?.id === "dry-run";
  void attempt("Running…", async ({ session, compositionId }) => {
    fill(byId("run-report"));
    const result = await session.run(box.value, { dryRun, compositionId });
    return () => report(result, dryRun);
  });
});
box.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
});
byId("run-example").addEventListener("click", insertExample);
undo.addEventListener("click", () =>
  attempt("Undoing…", async ({ session }) => {
    await session.undo({ stepId });
    return () => {
      byId("run").focus();
      undo.hidden = true;
      fill(byId("run-report"));
      summarise("good", "The run is undone.");
    };
  }),
);
