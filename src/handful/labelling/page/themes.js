// Groups of like texts, from which labels are drafted.
import { call, change, nameOf, state, watch } from "./api.js";
import { empty, fill, form, h, link, percent, soft } from "./dom.js";

export function themes(root, signal, isNew) {
  const list = h("div");
  fill(root, h("h2", {}, isNew ? "New to the model" : "Themes in the texts"), soft(isNew
    ? "Groups of this file’s texts that are unlike those that the model knows."
    : "Groups of like texts. Make a label of each that you want, under any name. Two themes can have one name."), list);
  const isWaiting = () => Boolean(state.learning?.reading || (isNew && state.unpredicted));
  watch(() => [isWaiting(), state.file], async (until) => {
    fill(list, empty(isWaiting() ? "They appear once the texts have been read. You can go on meanwhile." : "Grouping the texts…"));
    if (isWaiting()) return;
    const found = await call(`themes?new=${isNew}`).catch((error) => error.message);
    if (until.aborted) return;
    if (typeof found === "string") return fill(list, empty(found));
    const cards = (areOthers) => h("div", { className: "themes" }, found.filter((theme) => (isNew && !theme.is_new) === areOthers).map((theme) => card(theme, until)));
    const [main, others] = [false, true].map(cards);
    fill(list, main.firstChild ? main : empty(isNew ? "Nothing is clearly new to the model." : "There are too few texts to group."),
      others.firstChild && h("details", { open: !main.firstChild }, h("summary", {}, "The least familiar of the other texts"), others));
    if (isNew && state.tally.advice?.place === "codebook/new") change("advice", { name: state.tally.advice.id, dismissed: true });
  }, signal);
}

function card({ share, keywords, examples, label: draft, description, made: label }, signal) {
  const name = h("input", { value: draft ?? keywords[0] ?? "", required: true, "aria-label": "The label’s name" });
  const foot = h("div");
  const add = async () => {
    label = await change("themes", { name: name.value, description, examples: examples.map(({ key }) => key) });
    draw();
  };
  const draw = () => fill(foot, nameOf(label)
    ? h("p", { className: "saved", role: "status" }, `Now the label “${nameOf(label)}”. `, link("Define it", `codebook/${label}`))
    : form(add, name, h("button", {}, "Make it a label")));
  watch(() => nameOf(label), draw, signal);
  return h("section", { className: "card theme" },
    h("h3", {}, h("span", {}, keywords.join(", ")), h("span", { className: "soft" }, share < 0.005 ? "under 1%" : percent(share))),
    h("ul", {}, examples.map(({ texts }) => h("li", { dir: "auto" }, texts.map(([, text]) => text).join(" | ")))), foot);
}
