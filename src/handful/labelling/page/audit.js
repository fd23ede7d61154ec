// Random rows that measure the model, what they show, and a second coder.
import { call, change, modelState, state, watch } from "./api.js";
import { asking } from "./asking.js";
import { coders } from "./coders.js";
import { button, empty, fill, form, grid, h, heading, link, percent, plural, section, soft, tabs, toast } from "./dom.js";
import { auditedFigure, awaitingPredictions, outOfDate } from "./train.js";

const PARTS = { "": "Random rows", results: "Results", coders: "Second coder" };

export function audit(root, signal, part, parameters) {
  if (parameters.get("as")) return coders(root, signal, parameters.get("as"));
  const [body, progress] = [h("div"), h("span")];
  const shown = part in PARTS ? part : "";
  fill(root, heading("Audit", progress, tabs("audit", shown, PARTS)), body);
  watch(() => state.tally.audit, () => fill(progress, describe(state.tally.audit, part)), signal);
  if (shown === "coders") return coders(body, signal);
  if (shown === "results") return results(body, signal);
  const ended = () => [soft(part === "skipped" ? "That was the last of the skipped rows." : "No row is left to draw."), link("See the results", "audit/results", "button")];
  watch(() => state.file, (until) => asking(body, until, { queue: part === "skipped" ? "skipped" : "audit" }, ended), signal);
}

function describe({ rows, texts, skipped, waiting, goal, is_done: isDone }, part) {
  return [
    h("b", { id: "audited" }, isDone ? plural(rows, "row") : `${rows} of ${goal} rows`),
    texts < rows ? ` audited, which are ${plural(texts, "different text")}. ` : " audited. ",
    !rows && !waiting && "They are drawn at random, and never trained on. ",
    waiting > 0 && `The file has changed: label ${plural(waiting, "new text")}, and your earlier answers count again. `,
    skipped > 0 && [`${plural(skipped, "skipped row")} will widen every interval. `, part !== "skipped" && link("Answer them", "audit/skipped")],
  ];
}

function results(root, signal) {
  const [accuracy, limits] = [h("div", { "aria-live": "polite" }), thresholds(signal)];
  fill(root, outOfDate(signal), accuracy, limits);
  watch(() => [modelState(), state.tally.audit, state.is_predicting_stopped], async (until) => {
    const { rows, is_done: isDone } = state.tally.audit;
    const waiting = awaitingPredictions() ?? (!rows && empty("Nothing has been audited in this file. ", link("Label random rows", "audit")));
    limits.hidden = Boolean(waiting) && !state.precision;
    if (!accuracy.firstChild) fill(accuracy, empty("Working it out…"));
    const shown = waiting || await auditedFigure().then(
      ({ element, lines }) => section("How often the model is right", element, isDone && link("Read its errors", "texts?status=errors", "button"),
        grid(["Label", "Rows", "Precision", "Recall", "F1"], lines),
        h("p", { className: "caption" }, "Precision is how often the model is right when it gives a label. Recall is how many of the label’s rows it finds.")),
      (error) => empty(error.message));
    if (!until.aborted) fill(accuracy, shown);
  }, signal);
}

function thresholds(signal) {
  const wanted = h("input", { type: "number", value: 90, min: 1, max: 99.9, step: 0.1, required: true, "aria-label": "Precision in percent" });
  const [result, saved] = [h("div", { "aria-live": "polite" }), h("p", { className: "row" })];

  async function find(precision) {
    fill(result, soft("Working it out…"));
    const { lines: [, ...rows], promise, json } = await call("thresholds", { precision, save: false }).finally(() => fill(result));
    const hasAny = json.coverage > 0;
    const keep = () => change("thresholds", { precision, save: true }).then(() => toast("Thresholds saved"));
    fill(result, h("p", { className: "notice actions" }, hasAny ? promise : "No label has a threshold at this precision. Audit more rows, or ask for less."),
      grid(["Label", "Its answers in the audit", "From a confidence of", "Kept", "Why not"], rows), hasAny && button("Save in the model", keep, { className: "primary" }));
  }

  const remove = button("Remove", () => change("thresholds/remove"), { className: "small" });
  watch(() => [modelState(), state.tally.audit], () => fill(result), signal);
  watch(() => state.precision, () => {
    fill(saved, `The model has thresholds for ${Number((100 * state.precision).toFixed(1))}%, until it is trained again.`, remove).hidden = !state.precision;
  }, signal);
  return section("Answer only at a stated precision",
    soft("The audit gives each label the confidence from which it is right this often. Less sure rows are left for you."),
    saved, form(() => find(Number((wanted.value / 100).toFixed(3))), wanted, "%", h("button", {}, "Find thresholds")), result);
}
