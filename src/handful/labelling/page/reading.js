// How a dropped file is read, which a click corrects.
import { call, state } from "./api.js";
import { button, checkbox, field, fill, h, heading, options, plural, row } from "./dom.js";

export async function reading(root, id, { joins, onKept, back }) {
  let choices = { joins };
  let nAsked = 0;

  async function show(changes) {
    choices = { ...choices, ...changes };
    const mine = ++nAsked;
    const found = await call(`uploads/${id}/preview`, choices);
    if (mine !== nAsked) return;
    if (found.sheets.length && !found.sheet && !choices.sheet) return show({ sheet: found.sheets[0] });
    const focused = document.activeElement.id;
    draw(found);
    (document.getElementById(focused) ?? document.querySelector("main")).focus({ preventScroll: true });
  }

  function draw(found) {
    const afresh = { text_columns: [], label_column: null };
    const held = state.files?.find((file) => file.id === found.holds);
    const replaces = held && checkbox(`It has the rows of ${held.name} too, so it takes that file’s place`, { checked: true });
    const keep = async ({ target }) => {
      target.disabled = true;
      const more = { replaces: replaces?.control.checked ? held.id : 0, label_column: found.label_column ? choices.label_column : [] };
      await call(`uploads/${id}/keep`, { ...choices, ...more }).finally(() => { target.disabled = false; });
      onKept();
    };
    const sheets = found.sheets.map((sheet, place) => button(sheet, () => show({ ...afresh, sheet, header_row: null }),
      { id: `sheet-${place}`, className: "small", "aria-pressed": sheet === (found.sheet ?? choices.sheet) }));
    const labels = h("select", { id: "labels", value: found.label_column ?? "", onchange: () => show({ label_column: labels.value ? [labels.value] : [] }) },
      options([["", "There are none yet"], ...found.columns.map((name) => [name, name])]));
    fill(root, heading(found.name, "Is this how it should be read? Click the column that has the texts (with Shift, several), or the number of the row that is the header."),
      sheets.length > 1 && h("div", { className: "row sheets", role: "group", "aria-label": "Sheet" }, h("span", { className: "soft" }, "Sheet"), sheets),
      found.columns.length > 0 && preview(found, (changes) => show({ ...afresh, ...changes })),
      found.problem
        ? h("p", { className: "notice", role: "alert" }, found.problem)
        : h("p", { role: "status" }, h("b", {}, plural(found.n_rows, "row")), ` with a text in ${Object.values(found.fields).flat().map((name) => `“${name}”`).join(" and ")}`,
          found.n_blank > 0 && `, and ${found.n_blank.toLocaleString("en")} without`, ". ", found.n_labelled > 0 && `${plural(found.n_labelled, "row")} already labelled.`),
      row(found.columns.length > 0 && field("Labels to start from", labels),
        found.has_header && checkbox("The file has no header", { id: "headless", checked: !found.header_row, onchange: ({ target }) => show({ ...afresh, header_row: target.checked ? 0 : 1 }) })),
      replaces,
      h("div", { className: "row actions" }, button(joins ? "Add to the project" : "Start the project", keep, { className: "primary", disabled: Boolean(found.problem) }), button("Cancel", back)));
  }

  // One click reads another column. With Shift, it is joined to those that are read.
  function preview({ columns, rows, above = [], fields = {}, header_row: headerRow, has_header: hasHeader }, correct) {
    const texts = Object.values(fields).flat();
    const joined = (name) => columns.filter((each) => texts.includes(each) !== (each === name));
    const line = ([number, cells], className) => h("tr", { className },
      h("th", {}, hasHeader ? button(number, () => correct({ header_row: number }), { id: `row-${number}`, "aria-label": `Make row ${number} the header` }) : number),
      columns.map((name, place) => h("td", { className: !className && texts.includes(name) ? "chosen" : "" }, h("span", { dir: "auto" }, cells[place]))));
    return h("div", { className: "card wide preview", tabIndex: 0 }, h("table", {},
      above.map((each) => line(each, "above")),
      h("tr", {}, h("td", {}, headerRow || ""), columns.map((name, place) => h("th", {},
        button(name, ({ shiftKey }) => correct({ text_columns: shiftKey ? joined(name) : [name], label_column: choices.label_column }),
          { id: `column-${place}`, "aria-pressed": texts.includes(name), title: "With Shift, its texts are joined to the others" })))),
      rows.map((each) => line(each, ""))));
  }

  await show({});
}
