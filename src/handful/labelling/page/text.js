// A text as it is shown, alone or in a list.
import { nameOf, quoted } from "./api.js";
import { button, h } from "./dom.js";

export const LONG_TEXT = 300;
export const fieldName = (field) => ({ text: "Text", text_pair: "Second text", entity: "Entity" })[field] ?? field;
export const answerOf = (item) => (item.state === "labelled" ? quoted(item.labels) : item.state === "skipped" ? "skipped" : "no label");
export const chips = (labels, className) => (labels.length ? labels.map(nameOf) : ["none of these"]).map((name) => h("span", { className: `chip ${className}` }, name));

export function texts(item) {
  const entity = item.texts.find(([field]) => field === "entity")?.[1];
  return item.texts.map(([field, text]) => [
    item.texts.length > 1 && h("p", { className: "caption" }, fieldName(field)),
    h("p", { className: "text", dir: "auto" }, marked(text, item.marks ?? (entity && field === "text" ? [entity] : []), item.areWords)),
  ]);
}

// In a list, a long text is cut short until it is asked for.
export function listed(item) {
  const element = h("div", {}, texts(item));
  if (element.textContent.length <= LONG_TEXT) return element;
  const toggle = () => { more.textContent = element.classList.toggle("cut") ? "Show all" : "Show less"; };
  const more = button("", toggle, { className: "more-text undo" });
  toggle();
  element.append(more);
  return element;
}

// Pieces that `areWords` are not marked inside longer words.
function marked(text, pieces, areWords) {
  if (!pieces.length) return text;
  const escaped = [...pieces].sort((first, second) => second.length - first.length).map((piece) => piece.replace(/[$()*+.?[\\\]^{|}]/g, "\\$&"));
  const [before, after] = areWords ? ["(?<!\\p{LC})", "(?!\\p{LC})"] : ["", ""];
  const parts = new DocumentFragment();
  text.split(new RegExp(`${before}(${escaped.join("|")})${after}`, "u")).forEach((part, place) => parts.append(place % 2 ? h("mark", {}, part) : part));
  return parts;
}
