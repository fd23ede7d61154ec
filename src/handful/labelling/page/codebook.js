// The list of labels, and beside it one label's definition or the themes.
import { change, classOf, classes, download, state, upload, watch } from "./api.js";
import { definition } from "./definition.js";
import { button, checkbox, fileButton, fill, form, h, heading, plural, toast } from "./dom.js";
import { themes } from "./themes.js";

let scrolled = 0; // the list stays where it was when another label is opened

export function codebook(root, signal, part) {
  const isThemes = part === "themes" || part === "new" || !classes().length;
  const label = !isThemes && (classOf(Number(part)) ?? classes().find(({ description }) => !description) ?? classes()[0]);
  const current = label ? String(label.id) : part || "themes";
  document.body.dataset.place = `codebook/${current}`;
  const [list, more, pane] = [h("div", { className: "labels" }), h("div", { className: "labels more" }), h("div", { className: "pane" })];
  const entry = (place, ...children) => h("a", { href: `#codebook/${place}`, "aria-current": String(place) === current }, children);

  function drawList() {
    const parents = [...new Set(classes().map(({ parent }) => parent))].sort((first, second) => Boolean(second) - Boolean(first));
    fill(list, parents.map((parent) => [
      parents[0] && h("p", { className: "caption" }, parent || "No parent"),
      classes().filter((each) => each.parent === parent).map(({ id, name, description, count }) => entry(id,
        h("span", {}, name), h("span", { className: "count" }, count), h("small", { className: description ? "" : "lacking" }, description || "No definition yet"))),
    ]));
  }

  const name = h("input", { placeholder: "A new label", "aria-label": "A new label", required: true });
  const add = async () => { location.hash = `codebook/${await change("classes", { name: name.value })}`; };
  const take = async (file) => {
    toast(`Imported ${plural(await change(`uploads/${await upload(file)}/codebook`), "label")}`);
    dispatchEvent(new HashChangeEvent("hashchange"));
  };
  const several = checkbox("A text can have several labels", {
    onchange: ({ target }) => change("multi-label", { multi_label: target.checked }).finally(() => { target.checked = state.multi_label; }),
  });
  const save = button("Download", () => download("codebook.xlsx"));
  fill(root, heading("Codebook", "Your labels, and what each one means.", fileButton("Import", take), save),
    h("div", { className: "split" }, h("div", { className: "side" }, form(add, name, h("button", {}, "Add")), more, list, several), pane));
  watch(classes, drawList, signal);
  watch(() => [state.model, state.multi_label, classes().length], () => {
    fill(more, entry("themes", "Themes in the texts"), state.model && entry("new", "New to the model"));
    several.control.checked = state.multi_label;
    save.disabled = !classes().length;
  }, signal);
  const chosen = list.querySelector("[aria-current=true]");
  list.scrollTop = scrolled;
  if (chosen) list.scrollTop = Math.min(Math.max(scrolled, chosen.offsetTop + chosen.offsetHeight - list.clientHeight), chosen.offsetTop);
  list.onscroll = () => { scrolled = list.scrollTop; };
  if (label) definition(pane, signal, label.id);
  else themes(pane, signal, current === "new");
}
