// All the texts, by label, status, group and search. A key labels the current row, or the ticked ones.
import { BY_FILE, call, classes, modelState, query, quoted, save, state, undo, usableColumns, watch } from "./api.js";
import { button, empty, fill, guardClicks, h, heading, keyed, link, onKeys, options, percent, plural, soft, toast } from "./dom.js";
import { picker } from "./picker.js";
import { answerOf, chips, listed, texts } from "./text.js";

const N_LISTED = 50;
// Each status: its caption, whether it takes a model, and what is said above its rows.
const STATUSES = {
  "": ["Any status"],
  labelled: ["Labelled by a person"],
  recent: ["Recent answers", false, "The latest first."],
  open: ["Not labelled"],
  skipped: ["Skipped"],
  likely: ["Likely examples", false, "Of the chosen label, the likeliest first."],
  review: ["Unsure or novel", true, "The least sure first. What you label here wins in the coded sheet, and the next training learns from it."],
  doubted: ["Your labels, doubted first", true, "The least plausible first, by a model that had not seen the text."],
  errors: ["The audit’s errors", true, "Read these to sharpen your definitions. They cannot be relabelled here: correcting only the rows where the model disagrees would flatter it."],
  disputed: ["Disputed by two coders", false, "Give each the label that you agree on."],
};

export function table(root, signal, _, parameters) {
  const filters = Object.fromEntries(parameters);
  const [count, note, body, result] = [h("p", { className: "soft count", role: "status" }), h("div"), h("tbody"), h("div")];
  const all = h("input", { type: "checkbox", "aria-label": "Tick all that are shown", onchange: () => tick(lines, all.checked) });
  const more = button("Show more", () => load(lines.length + N_LISTED, false));
  const sheet = h("div", { className: "card sheet" }, h("table", {}, h("thead", {}, h("tr", {}, h("th", {}, all), h("th", {}, "Text"), h("th", {}, "Label"))), body));
  const history = []; // for each step, the rows with what saving them gave
  let lines = [], current, work, nLoads = 0;

  const isLocked = () => filters.status === "errors";
  const ticked = () => lines.filter((line) => line.box.checked);
  const targets = () => (ticked().length ? ticked() : current ? [current] : []);
  const labels = picker((chosen) => give(targets(), chosen), signal, { compact: true, isBusy: () => work });
  const caption = h("b");
  const undoButton = button(keyed("←", "Undo"), goBack, { className: "quiet small undo" });
  const bar = guardClicks(h("section", { className: "bar", "aria-label": "Label the chosen texts" },
    h("div", { className: "row" }, caption, button("Clear the label", () => give(targets(), null), { className: "quiet small" }), undoButton), labels.element),
  () => current?.element.focus({ preventScroll: true }));

  function drawBar() {
    const chosen = targets();
    bar.hidden = !chosen.length || isLocked();
    fill(caption, ticked().length ? `Label ${plural(chosen.length, "ticked text")}` : "Label this text");
    undoButton.disabled = !history.length;
    all.checked = lines.length > 0 && ticked().length === lines.length;
    labels.reset(chosen.length === 1 ? chosen[0].item.labels : null);
  }

  function tick(some, isTicked) {
    for (const line of some) line.box.checked = isTicked;
    drawBar();
  }

  function goTo(line, scrolls = true) {
    if (!line) return;
    const isNew = line !== current;
    current = line;
    for (const each of lines) each.element.classList.toggle("here", each === line);
    if (isNew && !ticked().length) drawBar();
    if (!scrolls) return;
    line.element.focus({ preventScroll: true });
    line.element.scrollIntoView({ block: "nearest" });
  }

  function give(some, chosen, source = "page") {
    work ??= (async () => {
      const step = [];
      for (const line of some) {
        try {
          step.push([line, await save(line.item, { labels: chosen }, { source })]);
          line.update(step.at(-1)[1].item, true);
        } catch (error) {
          if (error.conflict) line.update(error.conflict, false);
          toast(error.conflict ? `Not saved. Another tab made this ${answerOf(error.conflict)}.` : error.message, true);
          break;
        }
      }
      if (step.length) history.push(step);
      if (step.length < some.length) return drawBar();
      toast(`Saved: ${answerOf(step[0][1].item)}${some.length > 1 ? ` for ${some.length} texts` : ""}`);
      tick(some, false);
      goTo(lines[lines.indexOf(some.at(-1)) + 1] ?? some.at(-1));
    })().finally(() => { work = null; });
  }

  async function goBack() {
    while (work) await work.catch(() => {});
    const step = history.pop() ?? [];
    work = (async () => {
      for (const [line, { before }] of step) {
        const restored = await undo({ item: line.item, before });
        if (restored) line.update(restored, false);
        if (restored) toast("Undone");
      }
      goTo(step[0]?.[0]);
      drawBar();
    })().finally(() => { work = null; });
  }

  function newLine(item) {
    const onclick = ({ shiftKey }) => {
      const [from, to] = [current, line].map((each) => lines.indexOf(each)).sort((first, second) => first - second);
      tick(shiftKey && from >= 0 ? lines.slice(from, to + 1) : [line], line.box.checked);
    };
    const box = h("input", { type: "checkbox", "aria-label": "Tick this text", tabIndex: -1, disabled: isLocked(), onclick });
    const [text, answer] = [h("td"), h("td")];
    const element = h("tr", { tabIndex: lines.length ? -1 : 0, onclick: () => goTo(line, false), onfocus: (event) => event.target.matches(":focus-visible") && goTo(line, false) }, h("td", {}, box), text, answer);
    const offer = (caption, chosen, source) => button(caption, () => give([line], chosen, source), { className: "small" });
    const line = { element, box, item, update };

    async function explain({ target }) {
      fill(target, "Asking…");
      const { because, similar } = await call(`why?key=${item.key}`).finally(() => fill(target, "Why?"));
      fill(text, texts({ ...item, marks: because, areWords: true }), soft(because.length ? `The model’s answer depends most on: ${because.join(", ")}` : "No one word decides the model’s answer."),
        similar.length > 0 && [soft("Your most similar labelled texts:"), similar.map((each) => h("blockquote", {}, listed(each), chips(each.labels, "own")))]);
    }

    function update(changes, isSaved) {
      const own = (line.item = { ...line.item, ...changes });
      fill(answer, h("div", { className: "row" }, answerCell(own, isSaved), own.guess && !own.labels && button("Why?", explain, { className: "small quiet" })),
        !isSaved && h("div", { className: "row" }, offersOf(own, filters).map((each) => offer(...each))));
    }

    fill(text, listed(item), item.copies > 1 && h("p", { className: "caption" }, plural(item.copies, "row")));
    update({}, false);
    return line;
  }

  // Rows that are there stay, since an answer can take a text off the server's list.
  async function load(limit, isAfresh) {
    const mine = ++nLoads;
    const { total, items, error } = await call(`texts?${query({ ...filters, limit })}`).catch((failure) => ({ error: failure.message }));
    if (mine !== nLoads) return;
    if (isAfresh) [lines, current, history.length] = [[], null, 0];
    const known = new Set(lines.map(({ item }) => item.key));
    for (const item of items ?? []) if (!known.has(item.key)) lines.push(newLine(item));
    fill(body, lines.map(({ element }) => element));
    const nLeft = error ? 0 : total - items.length;
    fill(count, lines.length > 0 && `${nLeft ? `${lines.length} of ` : ""}${plural(lines.length + nLeft, "text")}`);
    fill(result, lines.length ? [sheet, nLeft > 0 && more] : empty(error ?? "No text was found."));
    fill(note, STATUSES[filters.status]?.[2] && soft(STATUSES[filters.status][2]),
      filters.reported && soft(`From the report${filters.group ? `, for ${filters.group}` : ""}. Its shares are corrected by the audit, so they differ from a count of these. `, link("Back to the report", "report")));
    drawBar();
  }

  function set(changes) {
    Object.assign(filters, changes);
    window.history.replaceState(null, "", `#texts?${query(filters)}`);
    load(N_LISTED, true);
  }

  function actionOf(event) {
    const { key } = event;
    const chosen = !bar.hidden && labels.actionOf(event);
    if (chosen || labels.typed.value) return chosen;
    const step = (by) => () => goTo(lines[lines.indexOf(current) + by]);
    const toggle = () => current && !isLocked() && tick([current], !current.box.checked);
    return { ArrowDown: step(1), ArrowUp: step(-1), " ": toggle, ArrowLeft: goBack, Escape: () => tick(lines, false) }[key];
  }

  fill(root, heading("All texts", "Choose a row, or tick several, and press a label’s key."), filterRow(filters, set, signal), note, count,
    guardClicks(result, () => document.activeElement.matches("button, input") && current?.element.focus({ preventScroll: true })), bar);
  onKeys(actionOf, signal);
  drawBar();
  watch(modelState, () => load(Math.max(lines.length, N_LISTED), true), signal);
}

function answerCell(item, isSaved) {
  const remark = (text) => h("span", { className: "caption" }, text);
  if (item.coders && !isSaved) return item.coders.map(([coder, labels]) => h("span", {}, remark(`${coder || "First coder"}: `), chips(labels, "own")));
  if (item.labels) return [chips(item.labels, "own"), isSaved ? h("span", { className: "saved" }, "Saved") : item.use === "audit" && remark("audit"), item.wrong && [remark("the model said"), chips(item.wrong, "")]];
  if (!item.guess) return remark(item.state === "open" ? "No label" : item.state === "split" ? "To be labelled again" : "Skipped");
  return [chips(item.guess, ""), remark(item.status === "novel" ? "unlike the known texts" : `${percent(item.confidence)} sure`)];
}

// The buttons of a row: a caption, the labels that it gives, and their source.
function offersOf(item, { status, label }) {
  if (status === "likely" && !item.labels) return [[`Yes, ${quoted([Number(label)])}`, [Number(label)]]];
  if (status === "review" && !item.labels && item.guess) return [[`Yes, ${quoted(item.guess)}`, item.guess]];
  if (item.suggestion && item.labels) return [["Keep", item.labels, "review"], [`Change to ${quoted(item.suggestion)}`, item.suggestion, "review"]];
  return (item.coders ?? []).map(([, labels]) => [`Settle on ${quoted(labels)}`, labels]);
}

function filterRow(filters, set, signal) {
  const select = (name, caption, more = () => ({})) => h("select", { "aria-label": caption, onchange: ({ target }) => set({ [name]: target.value, ...more() }) });
  const [label, status, group] = [select("label", "Label", () => ({ parent: "" })), select("status", "Status"), select("group", "Group")];
  const by = select("by", "Group by", () => ({ group: "" }));
  let timer;
  const oninput = () => {
    clearTimeout(timer);
    timer = setTimeout(() => signal.aborted || set({ query: search.value }), 200);
  };
  const search = h("input", { type: "search", value: filters.query ?? "", placeholder: "Search", title: "Words, or a “phrase”", "aria-label": "Search", oninput });

  async function drawGroups() {
    group.hidden = !filters.by;
    const names = filters.by ? await call(`groups?${query(filters)}`) : [];
    fill(group, options([["", "Every group"], ...names.map((name) => [name, name])])).value = filters.group ?? "";
  }

  by.hidden = true;
  by.addEventListener("change", drawGroups);
  watch(modelState, async () => {
    fill(label, options([["", filters.parent ? `All of ${filters.parent}` : "Any label"], ...classes().map(({ id, name }) => [id, name]), state.multi_label && [0, "None of these"]])).value = filters.label ?? "";
    fill(status, options(Object.entries(STATUSES).map(([value, [caption, needsModel]]) => (state.model || !needsModel) && [value, caption]))).value = filters.status ?? "";
    drawGroups();
    const columns = filters.reported ? [] : (await usableColumns()).groups.filter((name) => name !== BY_FILE);
    fill(by, options([["", "No groups"], ...columns.map((name) => [name, `By ${name}`])])).value = filters.by ?? "";
    by.hidden = !columns.length;
  }, signal);
  return h("div", { className: "row filters" }, search, label, status, by, group);
}
