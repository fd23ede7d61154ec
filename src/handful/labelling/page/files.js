// The start screen, and a project's files.
import { call, change, state, upload, watch } from "./api.js";
import { button, confirmed, empty, fileButton, fill, h, heading, link, plural, section, soft } from "./dom.js";
import { reading } from "./reading.js";

function enter(place) {
  history.replaceState(null, "", `#${place}`);
  location.reload();
}

// Once a file has been dropped, `root` shows how it is read in place of all else.
function dropZone(root, caption, { joins, onKept }) {
  async function take(file) {
    const before = [...root.children];
    const back = () => fill(root, before);
    fill(root, empty(`Reading ${file.name}…`));
    try {
      await reading(root, await upload(file), { joins, onKept, back });
    } catch (error) {
      back();
      throw error;
    }
  }
  const zone = h("div", {
    className: "drop",
    ondragover: () => zone.classList.add("over"),
    ondragleave: () => zone.classList.remove("over"),
    ondrop: ({ dataTransfer: { files: [file] } }) => {
      zone.classList.remove("over");
      if (file) take(file);
    },
  }, h("p", {}, h("b", {}, caption)), fileButton("Choose a file", take, "primary"), soft("Excel, CSV, JSON, Parquet or plain text, with one text a row."));
  return zone;
}

export async function start(root) {
  const recent = h("div");
  // Opening a project can reload the page before its call returns, so the address is set first.
  history.replaceState(null, "", "#");
  fill(root, heading("From a file of texts to figures that you can defend",
    "Say what your labels mean, label a handful, and get a coded sheet and a report. Your texts stay on the computer that runs handful."),
  dropZone(root, "Drop a file here to start a project", { joins: false, onKept: () => enter("") }), recent);
  const open = (id, place) => {
    history.replaceState(null, "", `#${place}`);
    return call(`projects/${id}`, {}).then(() => location.reload());
  };
  const projects = await call("projects");
  fill(recent, projects.length > 0 && section("Recent projects", h("ul", { className: "list" }, projects.map(({ id, name, folder, changed }) => h("li", {},
    h("div", {}, h("b", { title: folder }, name), soft(new Date(1000 * changed).toLocaleString([], { dateStyle: "medium", timeStyle: "short" }))),
    button("Add next month", () => open(id, "files"), { className: "small", "aria-label": `Add next month to ${name}` }),
    button("Open", () => open(id, ""), { className: "small primary", "aria-label": `Open ${name}` }))))));
}

export function files(root, signal) {
  const list = h("ul", { className: "list" });
  const remove = ({ id, name }) => confirmed(`Remove ${name}?`,
    h("p", {}, "Its rows leave the report. Its labels are kept, and still trained on."), "Remove", () => change(`files/${id}/remove`));
  watch(() => [state.files, state.file], () => fill(list, state.files.map((file) => h("li", {},
    h("div", {}, h("b", {}, file.name), file.problem ? h("p", { className: "error" }, file.problem) : soft(`${plural(file.rows, "row")}, with ${plural(file.texts, "different text")}`)),
    state.files.length > 1 && button("Remove", () => remove(file), { className: "small", "aria-label": `Remove ${file.name}` }),
    file.id === state.file
      ? h("span", { className: "chip own" }, "Working on this")
      : file.rows && button("Work on this", () => change(`files/${file.id}`), { className: "small", "aria-label": `Work on this: ${file.name}` })))), signal);
  fill(root, heading("This project’s files", "They share one codebook and one model, and each has its own audit.", state.lists_projects && link("All projects", "start", "button")),
    h("div", { className: "card" }, list),
    dropZone(root, "Drop next month’s file here", { joins: true, onKept: () => enter(state.model ? "codebook/new" : "") }));
}
