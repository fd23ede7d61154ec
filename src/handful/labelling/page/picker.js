// The labels as buttons, to choose from by mouse, by digit or by typing.
import { classes, nameOf, state, watch } from "./api.js";
import { button, fill, fold, h, keyed, link, plural, soft, toast } from "./dom.js";

// Each label's digit, or nothing if there are too many. A label that is a digit has its own.
function keysOfLabels() {
  const names = classes().map(({ name }) => name);
  const free = [..."123456789"].filter((digit) => !names.includes(digit));
  const keys = names.map((name) => (/^\d$/.test(name) ? name : free.shift()));
  return keys.every(Boolean) ? keys : null;
}

// `give` gets the chosen labels. A `compact` picker leaves the definitions to the tooltips.
export function picker(give, signal, { compact = false, counts = false, isBusy = () => false } = {}) {
  const choices = h("div", { className: "choices", onscroll: drawCue });
  const typed = h("input", { className: "typed", placeholder: "Type a label, then Enter", "aria-label": "Type a label", oninput: () => draw() });
  const cue = button("", () => choices.scrollBy({ top: 0.8 * choices.clientHeight }), { className: "cue undo", tabIndex: -1 });
  const ends = h("div", { className: "row ends" });
  const element = h("div", { className: `picker${compact ? " compact" : ""}` }, typed, choices, cue, ends);
  let highlighted = -1;
  let ticked = []; // with several labels a text, those that Enter would give it

  function choose(id) {
    if (!state.multi_label) return give([id]);
    if (isBusy()) return;
    ticked = classes().map((each) => each.id).filter((each) => ticked.includes(each) !== (each === id));
    typed.value = "";
    draw();
  }

  // Not for "none of these", or a second Enter would give that to the next text.
  const confirm = () => (ticked.length ? give(ticked) : toast("Choose a label first, or None of these."));
  const noneKey = () => state.multi_label && !classes().some(({ name }) => name.startsWith("0")) && "0";

  function matches() {
    const query = fold(typed.value.trim());
    const rank = ({ name }) => (fold(name) === query ? 0 : fold(name).startsWith(query) ? 1 : 2);
    const found = classes().filter(({ name }) => query.split(/\s+/).every((word) => fold(name).includes(word)));
    return found.sort((first, second) => rank(first) - rank(second));
  }

  function draw(place = typed.value ? 0 : -1) {
    const [keys, found] = [keysOfLabels(), matches()];
    highlighted = Math.min(place, found.length - 1);
    typed.hidden = Boolean(keys);
    const focused = [...choices.children].indexOf(document.activeElement);
    const buttons = found.map(({ id, name, description, count }, at) => button([
      keyed(keys ? keys[at] : at === highlighted && "↵", name),
      counts && h("span", { className: "count", title: plural(count, "text"), "aria-hidden": "true" }, count),
      !compact && description && h("small", { "aria-hidden": "true" }, description),
    ], () => choose(id), {
      title: description,
      className: `${at === highlighted ? "highlighted " : ""}${state.multi_label ? "toggle" : ""}`,
      ...(state.multi_label && { "aria-pressed": ticked.includes(id) }),
    }));
    choices.classList.toggle("many", !keys);
    fill(choices, buttons.length ? buttons : soft(classes().length ? "No label matches." : ["Add your labels in the ", link("codebook", "codebook"), "."]));
    if (state.multi_label) buttons[focused]?.focus({ preventScroll: true });
    fill(ends, state.multi_label && [
      button(keyed(highlighted < 0 && "↵", "Confirm"), confirm, { className: "primary", disabled: !ticked.length }),
      h("span", { className: "ticked", role: "status" }, ticked.map(nameOf).join(" + ") || "Choose all that apply."),
      button(keyed(noneKey(), "None of these"), () => give([])),
    ]);
    buttons[highlighted]?.scrollIntoView({ block: "nearest" });
    requestAnimationFrame(drawCue);
  }

  function drawCue() {
    const { bottom } = choices.getBoundingClientRect();
    const nBelow = [...choices.children].filter((each) => each.getBoundingClientRect().bottom > bottom + 8).length;
    fill(cue, nBelow ? `${plural(nBelow, "more label")} below ↓` : "").hidden = choices.scrollHeight <= choices.clientHeight + 8;
    cue.disabled = !nBelow;
    if (!nBelow) fill(cue, "That is all the labels");
  }

  function actionOf({ key, code }) {
    const keys = keysOfLabels();
    const pick = (label) => label && (() => choose(label.id));
    const steers = !keys && (typed.value || !compact);
    if (steers && key === "ArrowDown") return () => draw(highlighted + 1);
    if (steers && key === "ArrowUp") return () => draw(Math.max(highlighted - 1, 0));
    if (key === "Escape" && (typed.value || highlighted >= 0)) return () => reset(ticked);
    if (key === "Enter") return state.multi_label && highlighted < 0 && !typed.value ? confirm : pick(matches()[highlighted]);
    // By the key's place too, since some layouts have their digits on Shift.
    const digit = /^\d$/.test(key) ? key : code.replace("Digit", "");
    if ((keys ? digit : key) === noneKey() && !typed.value) return () => give([]);
    if (!keys && /^(\S|Backspace)$/u.test(key)) typed.focus({ preventScroll: true });
    return keys && pick(classes()[keys.indexOf(digit)]);
  }

  function reset(labels) {
    ticked = ((state.multi_label && labels) || []).filter(nameOf);
    typed.value = "";
    draw();
  }

  const fit = new ResizeObserver(drawCue);
  fit.observe(choices);
  signal.addEventListener("abort", () => fit.disconnect());
  watch(() => [classes(), state.multi_label], () => {
    ticked = ticked.filter(nameOf);
    draw(highlighted);
  }, signal);
  return { element, actionOf, reset, typed, ticked: () => ticked, isTyping: () => Boolean(typed.value) || highlighted >= 0 };
}
