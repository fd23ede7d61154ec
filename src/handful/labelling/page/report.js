// Each label's share, what changed, and the files to take away.
import { BY_FILE, call, classes, download, modelState, query, state, usableColumns, watch } from "./api.js";
import { button, checkbox, empty, field, fill, h, heading, link, options, percent, plural, range, row, section, soft } from "./dom.js";
import { awaitingPredictions, outOfDate } from "./train.js";

const MAX_GROUPS = 24;
const asked = { by: null, and_by: "", weight: "", quotes: false, title: "" }; // it outlives a visit to the texts

export function report(root, signal) {
  const [controls, result] = [h("div", { className: "row controls" }), h("div", {}, empty("Working it out…"))];
  const save = (caption, kind, className) => button(caption, () => download(`report.${kind}`, asked), { className, disabled: true });
  const saves = [save("Download the report", "html", "primary"), save("Web page", "html", "small"), save("Excel", "xlsx", "small")];
  const sheet = button("Download the coded sheet", () => download("coded.xlsx"));
  let nAsked = 0;

  async function draw() {
    const mine = ++nAsked;
    const waiting = awaitingPredictions();
    sheet.disabled = controls.hidden = Boolean(waiting);
    result.ariaBusy = true;
    if (!waiting) await drawControls();
    const found = !waiting && await call(`report?${query(asked)}`).catch((error) => ({ error: error.message }));
    if (mine !== nAsked) return;
    result.ariaBusy = false;
    for (const each of saves) each.disabled = !found.json;
    fill(result, waiting || (found.error ? empty(found.error) : figures(found)));
  }

  let offered;
  async function drawControls() {
    const columns = await usableColumns();
    if (columns === offered) return;
    offered = columns;
    asked.by ??= columns.first;
    const select = (name, caption, values) => {
      if (!values.includes(asked[name])) asked[name] = "";
      return values.length > 0 && field(caption, h("select", { value: asked[name], onchange: ({ target }) => set(name, target.value) },
        options([["", "Nothing"], ...values.map((value) => [value, value === BY_FILE ? "File" : value])])));
    };
    fill(controls, select("by", "Compare by", columns.groups), select("and_by", "And by", columns.groups.length > 1 ? columns.groups : []),
      select("weight", "Weight by", columns.weights), checkbox("Show quotes", { checked: asked.quotes, onchange: ({ target }) => set("quotes", target.checked) }),
      link("Add next month", "files", "button quiet"));
  }

  function set(name, value) {
    asked[name] = value;
    draw();
  }

  fill(root, heading("Report", "Each label’s share: the model’s answers, corrected by your audit.", sheet, saves[0]),
    outOfDate(signal), controls, result, takeAway(signal, saves.slice(1)));
  watch(() => [modelState(), state.tally, state.is_predicting_stopped, state.job?.kind], draw, signal);
}

function figures({ json: whole, by, groups, files, verdict, changes, questions, notes }) {
  const leftOut = state.files.filter(({ id }) => !files.includes(id)).map(({ name }) => name);
  const lines = linesOf(whole);
  const sentences = (each, className) => each.length > 0 && h("ul", { className }, each.map((sentence) => h("li", {}, sentence)));
  return [
    whole.audit_rows === null && h("p", { className: "notice" }, "These are counts of the model’s answers, and can be far off. ", link("Audit some random rows", "audit"), " to get figures that you can defend."),
    leftOut.length > 0 && h("p", { className: "notice" }, `Not in the report until ${leftOut.length > 1 ? "each has" : "it has"} an audit: ${leftOut.join(", ")}. `, files.includes(state.file) ? link("Choose the file", "files") : link("Audit this file", "audit")),
    verdict && section(whole.changes[0].against ? "What changed" : "What differs", soft(verdict), sentences(changes, "changes"),
      questions.length > 0 && [h("h3", {}, "Too close to tell yet"), sentences(questions, "questions")]),
    section(["All rows ", h("span", { className: "caption" }, base(whole))], chart(whole, lines)),
    groups.length > 0 && section(`By ${by.map((name) => (name === BY_FILE ? "file" : `“${name}”`)).join(" and ")}`, byGroup(whole, groups.slice(0, MAX_GROUPS), lines),
      whole.changes.some(({ significant }) => significant) && h("p", { className: "caption" }, "▲ and ▼ mark a real difference. A click on a share opens its texts."),
      groups.length > MAX_GROUPS && soft(`The downloads have all ${plural(groups.length, "group")}.`)),
    whole.quotes && section("In their words", h("div", { className: "columns quotes" }, lines.map(({ name, isNet }) => !isNet && whole.quotes[name]?.length > 0 &&
      h("div", {}, h("h3", {}, name), whole.quotes[name].map(({ text }) => h("blockquote", { dir: "auto" }, text)))))),
    h("p", { className: "soft notes" }, notes.join(" ")),
  ];
}

// The labels, largest first, each under its parent.
function linesOf({ shares, nets = {}, parents = {} }) {
  const largest = (figures, names) => names.sort((first, second) => figures(second).share - figures(first).share);
  const own = (name) => ({ name, isNet: false });
  const top = [...Object.keys(nets).map((name) => ({ name, isNet: true })), ...Object.keys(shares).filter((name) => !Object.hasOwn(parents, name)).map(own)];
  const figures = (line) => shareOf({ shares, nets }, line);
  return largest(figures, top).flatMap((line) => [line,
    ...largest(figures, Object.keys(parents).filter((name) => line.isNet && parents[name] === line.name).map((name) => ({ ...own(name), isChild: true })))]);
}

const shareOf = (part, { name, isNet }) => (isNet ? part.nets : part.shares)[name];
const between = (interval) => interval && `${interval.map((end) => (100 * end).toFixed(percent(interval[0]) === percent(interval[1]) ? 1 : 0)).join(" to ")}%`;
const lineClass = ({ isNet, isChild }) => (isNet ? "net" : isChild ? "child" : "");

function base({ rows, audit_rows: audited, effective_rows: effective }) {
  return [plural(rows, "row"), effective && `worth ${Math.round(effective)} unweighted`, audited !== null && `${audited} audited`].filter(Boolean).join(", ");
}

// A share opens its texts.
function shareLink(part, line, group = "") {
  const which = line.isNet ? { parent: line.name } : { label: classes().find(({ name }) => name === line.name)?.id };
  const [by, andBy] = [asked.by, asked.and_by].filter(Boolean);
  const element = link([percent(shareOf(part, line).share), part.thin && "*"], `texts?${query({ ...which, reported: true, ...(group && { by, and_by: andBy !== by && andBy, group }) })}`);
  element.title = `Read the texts of ${line.name}${group && ` in ${group}`}`;
  return element;
}

function chart(whole, lines) {
  const top = Math.max(...lines.map((line) => shareOf(whole, line)).map(({ share, interval }) => interval?.[1] ?? share), 0.01);
  return h("ul", { className: "shares" }, lines.map((line) => {
    const { share, interval } = shareOf(whole, line);
    return h("li", { className: lineClass(line) }, h("span", {}, line.name), range(share / top, interval?.map((end) => end / top)),
      shareLink(whole, line), h("span", { className: "soft" }, between(interval)));
  }));
}

function byGroup(whole, groups, lines) {
  const real = whole.changes.filter(({ significant }) => significant);
  const cell = (line, group) => {
    const change = real.find((each) => each.group === group && each.label === line.name && each.net === line.isNet);
    const mark = change && h("span", { className: "real", role: "img", "aria-label": change.difference > 0 ? "really higher" : "really lower" }, change.difference > 0 ? " ▲" : " ▼");
    return h("td", {}, shareLink(whole.groups[group], line, group), mark, h("span", { className: "caption" }, between(shareOf(whole.groups[group], line).interval)));
  };
  return h("div", { className: "wide", tabIndex: 0 }, h("table", { className: "groups" },
    h("tr", {}, h("td"), groups.map(([group, title]) => h("th", { scope: "col" }, h("b", {}, title), h("span", { className: "caption" }, base(whole.groups[group]))))),
    lines.map((line) => h("tr", { className: lineClass(line) }, h("th", { scope: "row" }, line.name), groups.map(([group]) => cell(line, group))))));
}

function takeAway(signal, saves) {
  const list = h("ul", { className: "list" });
  const cautious = checkbox("Leave unsure and novel rows blank");
  const title = h("input", { value: asked.title, placeholder: state.project, oninput: () => { asked.title = title.value; } });
  const entry = (caption, text, actions, more) => h("li", {}, h("div", {}, h("b", {}, caption), soft(text), more), actions);
  const tables = (what, more = () => ({})) => h("div", { className: "row each" }, state.files.filter(({ rows }) => rows).map(({ id, name }) => row(
    state.files.length > 1 && h("span", { className: "caption" }, name),
    [["xlsx", "Excel"], ["csv", "CSV"]].map(([kind, caption]) => button(caption, () => download(`${what}.${kind}`, { file: id, ...more() }),
      { className: "small", "aria-label": `${name}, ${what}, as ${caption}` })))));
  watch(modelState, () => {
    const others = state.precision ? "the model’s where it passes the saved thresholds, and its suggestion elsewhere" : "and the model’s for every other row";
    fill(list,
      state.model && entry("The report", "As it is chosen above, with charts and how the figures were made.", row(saves), field("Title", title)),
      state.model && !state.unpredicted && entry("The coded sheet", `Your file, with your label where you gave one, ${others}.`, tables("coded", () => ({ cautious: cautious.control.checked })), cautious),
      entry("Your labels", "Your file, with only the labels that people gave.", tables("labels")),
      state.model && entry("The model", ["The other commands load this folder: ", h("code", {}, state.model)],
        button("Zip", () => download("model.zip"), { className: "small", "aria-label": "Model as zip" })));
  }, signal);
  return section("Take away", list);
}
