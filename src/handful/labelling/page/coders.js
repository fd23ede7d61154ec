// A second person labels some of the same texts, blind. The two then settle where they differ.
import { call, query, state, watch } from "./api.js";
import { asking } from "./asking.js";
import { fill, form, grid, h, heading, link, percent, plural, section, soft } from "./dom.js";

const ENOUGH = 50;
const placeOf = (name) => `audit/coders?${query({ as: name })}`;

export function coders(root, signal, name) {
  if (name) return overlap(root, signal, name);
  const [input, found] = [h("input", { placeholder: "Your name", "aria-label": "Your name", required: true, maxLength: 60 }), h("div")];
  fill(root, found, section("Label as a second coder",
    soft(`Do your definitions mean the same to someone else? They label about ${ENOUGH} of your labelled texts, without seeing your answers.`),
    form(() => { location.hash = placeOf(input.value.trim()); }, input, h("button", { className: "primary" }, "Start"))));
  watch(() => state.tally.disputed, async () => fill(found, (await call("coders")).map(agreement)), signal);
}

function agreement({ coder, rows, disputes, alpha, per_label: perLabel }) {
  const { disputed } = state.tally;
  const fixed = (value) => (Number.isFinite(value) ? value.toFixed(2) : "–");
  return section(`${coder} and the first coder`,
    h("p", { className: "figure" }, h("b", {}, percent(1 - disputes / rows)), h("span", {}, `agreed, of ${plural(rows, "text")}`),
      h("span", { className: "soft" }, `Krippendorff’s alpha is ${fixed(alpha)}. From 0.8 a codebook is taken as reliable, and below 0.67 its definitions need work.`)),
    grid(["Label", "Texts", "Cohen’s kappa"], Object.entries(perLabel).map(([label, each]) => [label, each.rows, fixed(each.kappa)])),
    h("div", { className: "row" }, disputed > 0 && link(`Settle ${plural(disputed, "dispute")}`, "texts?status=disputed", "button primary"), link(`Go on as ${coder}`, placeOf(coder), "button")));
}

function overlap(root, signal, name) {
  const [body, progress] = [h("div"), h("span")];
  document.body.dataset.place = "blind";
  fill(root, heading(`${name}, as second coder`, progress, link("Finish", "audit/coders", "button")), body);
  watch(() => state.tally.coders, () => {
    const count = new Map(state.tally.coders).get(name) ?? 0;
    fill(progress, `${count} of about ${ENOUGH} texts. The first coder’s labels are hidden.`);
  }, signal);
  const ended = () => [soft("You have seen every labelled text."), link("Compare", "audit/coders", "button")];
  asking(body, signal, { queue: "overlap", coder: name }, ended);
}
