import { state, watch } from "./api.js";
import { asking } from "./asking.js";
import { fill, h, link, plural, soft } from "./dom.js";

// #label/3 asks the likely examples of label 3. Otherwise the server follows its own advice.
export function label(root, signal, part) {
  const [question, totals] = [h("div"), h("p", { id: "totals", className: "soft" })];
  fill(root, h("h1", { className: "unseen" }, "Label"), question, totals);
  watch(() => state.tally.labelled, () => fill(totals, `${plural(state.tally.labelled, "text")} labelled. Aim for ${state.goal} a label. `,
    state.tally.labelled > 0 && link("Recent answers", "texts?status=recent")), signal);
  const ended = () => [soft("Every text has been labelled or skipped."), link("Train a model", "train", "button")];
  watch(() => state.file, (until) => asking(question, until, { queue: "label", label: Number(part) || null }, ended), signal);
}
