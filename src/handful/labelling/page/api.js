// The server's state as last seen, and the calls that change it.
import { h, toast } from "./dom.js";

export const state = {};
const watchers = new Set();

let opening; // names the start of handful, and the project, that this page was loaded from

// With a body, which is a file or is sent as JSON, the request is a POST.
export async function call(path, body) {
  const isFile = body instanceof Blob;
  const headers = { ...(!isFile && { "Content-Type": "application/json" }), ...(opening && { "Handful-Start": opening }) };
  const post = body && { method: "POST", body: isFile ? body : JSON.stringify(body), keepalive: !isFile };
  const response = await fetch(`api/${path}`, { headers, ...post }).catch(() => {
    throw new Error("handful is not running, so nothing can be saved. Start it again, and this page will carry on.");
  });
  if (response.status === 410) {
    location.reload();
    await new Promise(() => {});
  }
  opening ??= response.headers.get("Handful-Start");
  if (response.ok) return response.json();
  if (response.status === 401) throw new Error("Open the whole address that `handful label` printed, with its token.");
  const content = await response.json().catch(() => ({ error: "The server failed. See its terminal." }));
  throw Object.assign(new Error(content.error), { conflict: content.item });
}

export const query = (values) => new URLSearchParams(Object.entries(values).filter(([, value]) => value || value === 0));
export const upload = (file) => call(`uploads?${query({ name: file.name })}`, file);

export async function change(path, body = {}) {
  const result = await call(path, body);
  await refresh();
  return result;
}

export async function download(name, options = {}) {
  toast("Preparing the file…");
  h("a", { href: `api/${await call(`download/${name}?${query(options)}`)}`, download: "" }).click();
}

let nAsked = 0, newest = 0; // answers may come in any order
export async function refresh() {
  const mine = ++nAsked;
  const fresh = await call("state").catch((error) => ({ outage: error.message, job: null }));
  if (mine < newest) return;
  newest = mine;
  update({ outage: null, ...fresh });
}

function update(changes) {
  Object.assign(state, changes);
  for (const watcher of watchers) watcher();
}

// Calls `draw` now, and whenever what `pick` takes from the state has changed. `draw` gets a signal
// that it has been called again or that the screen was left.
export function watch(pick, draw, signal) {
  let seen, last;
  const watcher = () => {
    const now = JSON.stringify(pick()) ?? "";
    if (now === seen) return;
    seen = now;
    last?.abort();
    last = new AbortController();
    draw(last.signal);
  };
  if (signal?.aborted) return;
  watchers.add(watcher);
  signal?.addEventListener("abort", () => {
    watchers.delete(watcher);
    last.abort();
  });
  watcher();
}

// `where` is the `asking` that the text came from, or its `source`.
export async function save(item, { labels = null, skip = false }, where = {}) {
  const result = await call("answers", { key: item.key, revision: item.revision, labels, skip, ...where });
  newest = ++nAsked;
  update({ tally: result.tally });
  return result;
}

// Puts back the answer that a `save` replaced. Gives nothing if that would undo something else.
export async function undo({ item, before }, where) {
  if ((before.labels ?? []).every(nameOf)) {
    try {
      const skip = before.state === "skipped" && before.use === item.use;
      return (await save(item, { labels: before.labels, skip }, where)).item;
    } catch (error) {
      if (!error.conflict) throw error;
    }
  }
  toast("Not undone, because that text or its label has been changed since.", true);
}

// The columns to offer as `groups` and `weights`, and the `first` choice of a group.
export const BY_FILE = "(file)";
const columns = new Map();
export async function usableColumns() {
  const files = JSON.stringify(state.files);
  if (!columns.has(files)) columns.set(files, await call("columns"));
  return columns.get(files);
}

export const dismiss = (name, dismissed = true) => change("advice", { name, dismissed });
export const classes = () => state.tally.classes;
export const classNames = () => classes().map(({ id, name }) => [id, name]);
export const classOf = (id) => classes().find((each) => each.id === id);
export const nameOf = (id) => classOf(id)?.name;
export const quoted = (labels) => labels.map((id) => `“${nameOf(id)}”`).join(" + ") || "none of these";
export const isSame = (first, second) => JSON.stringify(first) === JSON.stringify(second);
export const currentFile = () => state.files.find(({ id }) => id === state.file);
// What the model's answers depend on, to `watch`.
export const modelState = () => [state.rounds.length, state.precision, state.unpredicted > 0, state.file, state.files, classNames()];
