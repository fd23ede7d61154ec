import { call, change, classNames, classes, nameOf, state, watch } from "./api.js";
import { button, empty, figure, fill, form, h, heading, link, percent, plural, range, section, soft } from "./dom.js";
import { fieldName } from "./text.js";

const isTraining = () => state.job?.kind === "train";

function trainButton(caption, signal) {
  const element = button("", () => change("jobs/train"));
  watch(() => [caption(), isTraining(), state.outage, state.is_model_out_of_date], () => {
    element.classList.toggle("primary", !state.model || state.is_model_out_of_date);
    element.disabled = isTraining() || Boolean(state.outage);
    fill(element, isTraining() ? "Training…" : caption());
  }, signal);
  return element;
}

export function outOfDate(signal) {
  const notice = h("p", { className: "notice spread" }, h("span", {}, "The model is out of date: labels or definitions have changed since it was trained."), trainButton(() => "Train again", signal));
  const isShown = () => state.is_model_out_of_date && state.tally.advice?.place !== "train";
  watch(isShown, () => { notice.hidden = !isShown(); }, signal);
  return notice;
}

// What stands in for a screen's figures until the model has predicted every text, or else nothing.
export function awaitingPredictions() {
  if (!state.model) return empty(isTraining() ? "The first model is being trained." : ["This needs a model. ", link("Train one", "train")]);
  if (!state.unpredicted) return null;
  return empty(state.is_predicting_stopped ? button("Predict the texts that are left", () => change("jobs/predict"), { className: "primary" }) : "The model is predicting your texts…");
}

// The present file's audited accuracy with what it rests on, and each label's `lines`. Nothing without an audit.
export async function auditedFigure() {
  const { rows, texts, skipped } = state.tally.audit;
  const found = state.model && !state.unpredicted && rows > 0 && await call("audit");
  return found && { lines: found.lines, element: figure({ accuracy: found.accuracy, interval: found.accuracy_interval }, [
    `From ${plural(rows, "random row")} that no model was trained on`, texts < rows && `, which are ${plural(texts, "different text")}`, ". ",
    skipped > 0 && `${plural(skipped, "skipped row")} could have any label, which widens the interval. `, state.multi_label && "A row is right if all of its labels are.",
  ]) };
}

export function train(root, signal) {
  const [report, trial, age] = [h("div"), tryOut(signal), h("span", { className: "soft" })];
  const more = h("div");
  fill(root, heading("Train a model", "It takes a few minutes, and then predicts every text. You can go on meanwhile.",
    age, trainButton(() => (state.tally.labelled ? `Train on ${plural(state.tally.labelled, "text")}` : "Train on the codebook alone"), signal)), report, h("div", { className: "columns" }, trial, more));
  watch(() => state.is_model_out_of_date, () => fill(age, state.is_model_out_of_date && "The model is out of date."), signal);
  watch(() => [state.rounds.length, classes(), state.tally.audit, state.tally.doubted, state.unpredicted > 0, isTraining()], async (until) => {
    const last = state.rounds.at(-1);
    trial.hidden = !state.model;
    const audited = await auditedFigure().catch(() => null);
    if (until.aborted) return;
    fill(report, last ? quality(last, audited?.element) : examples());
    fill(more, last && [state.rounds.length > 1 && rounds(), words(last)]).hidden = !more.firstChild;
  }, signal);
}

function examples() {
  const top = Math.max(state.goal, ...classes().map(({ count }) => count));
  return section(isTraining() ? "The first model is being trained" : "What it will learn from",
    soft(`Each label’s definition and its labelled texts. About ${state.goal} a label make a good start.`),
    h("ul", { className: "scores" }, classes().map(({ id, name, description, count }) => h("li", {},
      h("span", {}, name, " ", !description && link("define it", `codebook/${id}`, "caption")), range(count / top), h("b", {}, count)))));
}

// The present name of a label that the model knows, which may have been renamed, merged or deleted.
const presentName = (name) => nameOf(state.model_classes[name]) ?? `${name} (gone)`;
const quoted = (name) => `“${presentName(name)}”`;
// The model tells apart labels that have been merged since, so those need their old names too.
function inFull(name) {
  const isShared = Object.keys(state.model_classes).some((other) => other !== name && presentName(other) === presentName(name));
  return isShared && presentName(name) !== name ? `“${name}” (now ${quoted(name)})` : quoted(name);
}

// Every label counts equally, except in the rounds that have no such figure stored.
const balanced = (estimate) => ("macro_f1" in estimate
  ? { accuracy: estimate.macro_f1, interval: estimate.macro_f1_interval, name: "macro-F1" }
  : { accuracy: estimate.balanced_accuracy ?? estimate.accuracy, interval: estimate.balanced_interval ?? estimate.interval });

// The labelled texts were chosen for being hard, so their figure can fall while the model gets better.
function quality({ estimate, warnings }, audited) {
  const { weakest = [], most_confused: confused, not_estimated: unknown = [] } = estimate ?? {};
  const facts = [
    audited && estimate && ["On your labelled texts", `${percent(balanced(estimate).accuracy)}. They were chosen for being hard, so this can fall while the model improves.`],
    weakest.length && ["Weakest", weakest.map((each, place) => [place > 0 && ", ", link(inFull(each.label), `codebook/${state.model_classes[each.label] ?? ""}`),
      ` (${each.right} of ${each.rows} right${each.wrong ? `, and ${each.wrong} wrongly given` : ""})`])],
    confused && new Set(confused.labels.map(presentName)).size > 1 && ["Most confused", `${confused.labels.map(quoted).join(" and ")} (${plural(confused.rows, "text")})`],
    unknown.length && ["Too few to tell", unknown.map(inFull).join(", ")],
  ];
  const heldOut = estimate
    ? figure(balanced(estimate), [`From ${plural(estimate.rows, "text")}, each held out of a part of the training. They are not a random sample: `, link("an audit", "audit"), " gives the true figure."])
    : soft("There is no estimate. It takes two labels with three or more texts each.");
  return section("How good it is", warnings.map((warning) => h("p", { className: "notice" }, warning)), audited || heldOut, definitions(facts.filter(Boolean)),
    h("div", { className: "row actions" },
      link(state.tally.doubted ? `Review ${plural(state.tally.doubted, "doubted label")}` : "Review your labels", "texts?status=doubted", "button"),
      link("Review the unsure texts", "texts?status=review", "button")));
}

function rounds() {
  return section("Round by round, on your labelled texts", h("ol", { className: "rounds" }, state.rounds.map(({ rows, estimate }, place) => {
    const { accuracy, interval } = estimate ? balanced(estimate) : {};
    return h("li", {}, h("span", {}, `${place + 1}. `, h("span", { className: "soft" }, plural(rows, "text"))),
      estimate ? range(accuracy, interval) : h("span"), h("b", {}, estimate ? percent(accuracy) : "–"));
  })));
}

function words(report) {
  const byLabel = new Map();
  for (const [name, each] of Object.entries(report.words)) {
    const whole = each.filter((word) => !word.startsWith("##")); // the others are ends of words
    if (whole.length) byLabel.set(presentName(name), [...(byLabel.get(presentName(name)) ?? []), ...whole]);
  }
  return byLabel.size > 0 && section("The words that stand for each label", definitions([...byLabel].map(([name, each]) => [name, each.join(", ")])));
}

function definitions(pairs) {
  return pairs.length > 0 && h("dl", {}, pairs.map(([term, text]) => [h("dt", {}, term), h("dd", {}, text)]));
}

function tryOut(signal) {
  const inputs = state.fields.map((field) => h("input", { placeholder: fieldName(field), "aria-label": fieldName(field) }));
  const result = h("ul", { className: "scores", "aria-live": "polite" });
  const ask = async () => {
    fill(result, h("li", { className: "soft" }, "Asking the model…"));
    const texts = Object.fromEntries(state.fields.map((field, place) => [field, inputs[place].value]));
    const { labels, scores } = await call("try", texts).finally(() => fill(result));
    fill(result, !labels?.length && h("li", { className: "soft" }, "No label"), scores.map(([id, share]) => h("li", {},
      h("span", {}, nameOf(id) ?? "A label that is gone"), range(share), h("b", {}, percent(share)))));
  };
  watch(() => [state.rounds.length, classNames()], () => result.firstChild && ask(), signal);
  return section("Try a text", form(ask, inputs, h("button", {}, "Classify")), result);
}
