// A text as it is shown, alone or in a list.
import { nameOf, quoted } from "./api.js";
import { h } from "./dom.js";

export const fieldName = (field) => ({ text: "Text", text_pair: "Second text", entity: "Entity" })[field] ?? field;
export const answerOf = (item) => (item.state === "labelled" ? quoted(item.labels) : item.state === "skipped" ? "skipped" : "no label");
export const chips = (labels, className) => (labels.length ? labels.map(nameOf) : ["none of these"]).map((name) => h("span", { className: `chip ${className}` }, name));

export function texts(item) {
  const entity = item.texts.find(([field]) => field === "entity")?.[1];
  return item.texts.map(([field, text]) => [
    item.texts.length > 1 && h("p", { className: "caption" }, fieldName(field)),
    h("p", { className: "text", dir: "auto" }, marked(text, item.marks ?? (entity && field === "text" ? [entity] : []))),
  ]);
}

function marked(text, pieces) {
  if (!pieces.length) return text;
  const escaped = [...pieces].sort((first, second) => second.length - first.length).map((piece) => piece.replace(/\W/g, "\\$&"));
  const parts = new DocumentFragment();
  text.split(new RegExp(`(${escaped.join("|")})`)).forEach((part, place) => parts.append(place % 2 ? h("mark", {}, part) : part));
  return parts;
}
