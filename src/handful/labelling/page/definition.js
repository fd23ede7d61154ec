// One label's entry in the codebook, and the texts that match its definition as it is typed.
import { call, change, classOf, classes, dismiss, nameOf, quoted, save, state, undo, watch } from "./api.js";
import { button, confirmed, empty, field, fill, guardClicks, h, options, plural, row, soft, toast } from "./dom.js";
import { chips, listed } from "./text.js";

const PAUSE_MS = 500;

export function definition(root, signal, id) {
  const saved = { ...classOf(id) };
  const [status, found] = [h("p", { className: "soft status", role: "status" }), h("div")];
  const inputs = {
    name: h("input", { value: saved.name }),
    parent: h("input", { value: saved.parent, list: "parents", placeholder: "None" }),
    code: h("input", { value: saved.code, placeholder: "None" }),
    description: h("textarea", { value: saved.description, rows: 2, maxLength: 2000, placeholder: "A sentence that is true of its texts, such as: The writer complains about a long wait." }),
  };
  let saving = Promise.resolve(true);

  // Each field is saved by itself, so a name that is refused loses no definition.
  const keep = () => (saving = saving.then(async () => {
    let problem;
    for (const [name, { value }] of Object.entries(inputs)) {
      if (value === saved[name] || !classOf(id)) continue;
      await change(`classes/${id}`, { [name]: value }).then(() => {
        saved[name] = value;
        fill(status, "Saved");
      }, (error) => { problem = `Not saved. ${error.message}`; });
    }
    if (problem) signal.aborted ? toast(problem, true) : fill(status, h("span", { className: "error" }, problem));
    return !problem;
  }));

  async function goOn() {
    if (!(await keep())) return;
    const next = classes().find((each) => each.id !== id && !each.description);
    if (next || classes().length > 1) location.hash = next ? `codebook/${next.id}` : "label";
    else document.querySelector(".side input").focus();
  }

  const find = () => dismiss(`rare ${id}`, false).then(() => { location.hash = `label/${id}`; });
  const parents = h("datalist", { id: "parents" }, [...new Set(classes().map(({ parent }) => parent))].filter(Boolean).map((value) => h("option", { value })));
  const onsubmit = (event) => {
    event.preventDefault();
    goOn();
  };
  const quiet = (caption, act) => button(caption, async () => (await keep()) && act(id, plural(await call(`classes/${id}/texts`), "text")), { className: "quiet" });
  fill(root, h("form", { className: "card entry", onsubmit, onchange: keep, oninput: () => fill(status) },
    h("div", { className: "fields" }, field("Name", inputs.name), field("Parent", inputs.parent), field("Code", inputs.code)), parents,
    field("Definition", inputs.description),
    row(h("button", { className: "primary" }, "Save and go on"), status, button("Find examples", find, { className: "quiet" }),
      classes().length > 1 && quiet("Merge", merge), quiet("Split", split), quiet("Delete", remove))), found);
  signal.addEventListener("abort", keep);
  addEventListener("pagehide", keep, { signal });
  if (!saved.description) inputs.description.focus({ preventScroll: true });
  watch(() => Boolean(classOf(id)), () => classOf(id) || fill(root, empty("That label has been merged, split or deleted.")), signal);
  matching(found, signal, id, inputs.description, keep);
}

// The server reads for a second at a time, so the first matches show early and typing goes on.
function matching(root, signal, id, input, onPause) {
  const [note, matches, against] = [h("p", { className: "soft", role: "status" }), h("ul", { className: "list" }), h("ul", { className: "list" })];
  const [first, second] = [matches, against].map((list) => button("", () => choose(list)));
  const notes = new Map([[matches, ""], [against, ""]]);
  let isDone = false, nAgainst = 0;

  function choose(list = against.hidden ? matches : against) {
    for (const [own, tab] of [[matches, first], [against, second]]) {
      own.hidden = own !== list;
      tab.ariaPressed = own === list;
    }
    fill(second, "Your labels that it contradicts", (isDone || nAgainst > 0) && h("span", { className: nAgainst ? "badge" : "count" }, nAgainst));
    fill(note, notes.get(list));
  }

  function say(ofMatches, ofAgainst = ofMatches) {
    notes.set(matches, ofMatches).set(against, ofAgainst);
    choose();
  }

  const rows = new Map(); // an answered row stays, with its Undo, until the definition changes
  let nAsked = 0, timer, last;

  function draw(list, items, describe) {
    const answered = [...list.children].filter((each) => each.dataset.answered);
    const fresh = items.map((item) => rows.get(item.key) ?? rows.set(item.key, describe(item)).get(item.key));
    const wanted = [...fresh.filter((each) => !answered.includes(each))];
    for (const each of answered) wanted.splice([...list.children].indexOf(each), 0, each);
    // Rows must not move under a pointer that is about to click one.
    if (list.matches(":hover, :focus-within") && list.firstChild) list.append(...wanted.filter((each) => !each.isConnected));
    else fill(list, wanted);
  }

  async function look() {
    const [mine, definition] = [++nAsked, input.value.trim()];
    [isDone, nAgainst] = [false, 0];
    if (!definition) return say("Type a definition, and the texts that match it appear here.");
    if (!state.learning?.has_read) return say(state.learning ? "Matches appear once the first texts have been read." : "The texts have not been read.");
    say("Reading…");
    for (let found; !found?.is_done;) {
      found = await call(`classes/${id}/matches`, { definition }).catch((error) => ({ error: error.message }));
      if (mine !== nAsked || signal.aborted) return;
      if (found.error) return say(found.error);
      if (definition !== last) {
        last = definition;
        rows.clear();
        fill(matches);
        fill(against);
      }
      draw(matches, found.matches, (item) => match(item, id));
      draw(against, [...found.missed, ...found.extra], (item) => contradiction(item, id));
      [isDone, nAgainst, second.hidden] = [found.is_done, found.n_contradicted, !found.is_read];
      if (!found.is_done) say("Reading on…");
      else if (!found.is_read) say("The nearest in meaning. Are they what you mean?");
      else say(matches.firstChild ? "The best first. If they are not what you mean, sharpen the definition." : "No text matches. Try simpler words, or one statement a line.",
        nAgainst ? "The clearest first. Either the label or the definition should change." : "It agrees with your labels, as far as it has read them.");
    }
  }

  input.addEventListener("input", () => {
    nAsked += 1;
    clearTimeout(timer);
    timer = setTimeout(() => signal.aborted || Promise.all([onPause(), look()]), PAUSE_MS);
  });
  fill(first, "Texts that match");
  choose(matches);
  fill(root, h("section", { className: "card matches" }, h("div", { className: "row tabs" }, first, second), note, matches, against));
  watch(() => [state.learning?.has_read, Boolean(state.learning?.reading)], look, signal);
}

// A text with `offers`, each a caption and a function that gives a message and its own undoing.
function offered(item, remark, offers) {
  const [line, controls] = [h("li", { tabIndex: -1 }), h("div", { className: "row" })];
  const ask = () => fill(controls, offers.map(([caption, act]) => button(caption, async () => {
    const [message, takeBack] = await act(item);
    line.dataset.answered = "true";
    fill(controls, h("span", { className: "saved" }, message), button("Undo", async () => {
      item = (await takeBack()) ?? item;
      ask();
    }, { className: "small quiet" }));
    line.focus({ preventScroll: true });
  }, { className: "small" })));
  ask();
  return guardClicks(fill(line, h("div", {}, listed(item), remark), controls), () => {});
}

const relabel = (labelsOf) => async (item) => {
  const result = await save(item, { labels: labelsOf(item.labels ?? []) });
  return [result.item.labels ? `Saved: ${quoted(result.item.labels)}` : "Cleared", () => undo(result)];
};
const giving = (id) => relabel((labels) => (state.multi_label ? [...labels, id] : [id]));

function match(item, id) {
  const refuse = (isUndone) => call("refusals", { key: item.key, label: id, is_undone: isUndone });
  return offered(item, null, [["Yes", giving(id)], ["No", () => refuse(false).then(() => ["Not this label", () => refuse(true)])]]);
}

function contradiction(item, id) {
  const has = item.labels.includes(id);
  const remark = soft("You gave it ", chips(item.labels, "own"), has ? " but the definition does not fit it." : " but the definition fits it.");
  const without = relabel((labels) => (state.multi_label ? labels.filter((each) => each !== id) : null));
  return offered(item, remark, [has ? ["Remove the label", without] : [`Give it “${nameOf(id)}”`, giving(id)]]);
}

const leave = (place, message) => {
  toast(message);
  if (location.hash === `#${place}`) dispatchEvent(new HashChangeEvent("hashchange"));
  else location.hash = place;
};

function merge(id, nTexts) {
  const name = nameOf(id);
  const into = h("select", {}, options(classes().filter((each) => each.id !== id).map((each) => [each.id, each.name])));
  confirmed(`Merge “${name}”`, [field("Into", into), h("p", {}, `${nTexts} labelled “${name}” will get that label. This cannot be undone.`)], "Merge",
    () => change(`classes/${id}/merge`, { into: Number(into.value) }).then(() => leave(`codebook/${into.value}`, `Merged ${nTexts}`)));
}

function split(id, nTexts) {
  const name = nameOf(id);
  const parts = h("textarea", { rows: 3, value: `${name}\n`, required: true });
  const names = () => parts.value.split("\n").filter((each) => each.trim());
  confirmed(`Split “${name}”`, [field("The new labels, one a line", parts), h("p", {}, `You will be asked again for ${nTexts} labelled “${name}”, in every file. This cannot be undone.`)], "Split",
    () => change(`classes/${id}/split`, { names: names() }).then(() => leave("codebook", "Split. Define the parts, and then label their texts.")));
  parts.selectionStart = parts.value.length;
}

function remove(id, nTexts) {
  const name = nameOf(id);
  confirmed(`Delete “${name}”`, h("p", {}, `${nTexts} labelled “${name}” will lose that label. This cannot be undone.`), "Delete",
    () => change(`classes/${id}/delete`).then(() => leave("codebook", `Deleted “${name}”`)));
}
