// Every string reaches the page as a text node, never as HTML.
export function h(tag, properties = {}, ...children) {
  const element = fill(document.createElement(tag), ...children);
  for (const [name, value] of Object.entries(properties)) {
    if (name.startsWith("aria-") || name === "role" || name === "list") element.setAttribute(name, value);
    else element[name] = value;
  }
  return element;
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

export const byId = (id) => document.getElementById(id);
export const percent = (share) => `${Math.round(100 * share)}%`;
export const plural = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
export const fold = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
export const soft = (...children) => h("p", { className: "soft" }, children);
export const row = (...children) => h("div", { className: "row" }, children);
export const empty = (...children) => h("div", { className: "card empty" }, children);
export const section = (title, ...children) => h("section", { className: "card" }, h("h2", {}, title), children);
export const heading = (title, explanation, ...tools) =>
  h("div", { className: "heading" }, h("div", {}, h("h1", {}, title), explanation && soft(explanation)), tools.length > 0 && row(tools));
export const link = (caption, place, className = "") => h("a", { href: `#${place}`, className }, caption);
export const button = (caption, onclick, more) => h("button", { type: "button", onclick, ...more }, caption);
export const keyed = (key, caption) => [key && h("kbd", { "aria-hidden": "true" }, key), h("span", {}, caption)];
export const field = (caption, control) => h("label", { className: "field" }, h("span", {}, caption), control);
export const checkbox = (caption, properties) => h("label", { className: "check" }, h("input", { type: "checkbox", ...properties }), caption);
export const options = (pairs) => pairs.filter(Boolean).map(([value, caption]) => h("option", { value }, caption));

export function form(submit, ...children) {
  const onsubmit = (event) => {
    event.preventDefault();
    submit();
  };
  return h("form", { className: "row", onsubmit }, children);
}

export function fileButton(caption, choose, className = "") {
  const onchange = () => {
    const [file] = input.files;
    input.value = "";
    if (file) choose(file);
  };
  const input = h("input", { type: "file", hidden: true, onchange });
  return [button(caption, () => input.click(), { className }), input];
}

// Links to the parts of a screen, as in #audit/coders.
export function tabs(screen, current, captions) {
  return h("p", { className: "row tabs" }, Object.entries(captions).map(([part, caption]) =>
    h("a", { href: `#${screen}/${part}`, "aria-current": part === current }, caption)));
}

export function figure({ accuracy, interval, name = "right" }, basis) {
  return h("p", { className: "figure" },
    h("b", {}, percent(accuracy)),
    h("span", {}, `${name}, and likely between ${percent(interval[0])} and ${percent(interval[1])}`),
    h("span", { className: "soft" }, basis));
}

// A bar up to a share from 0 to 1, with whiskers for its interval.
export function range(at, interval) {
  const element = h("span", { className: interval ? "range whiskers" : "range", "aria-hidden": "true" });
  const [low, high] = interval ?? [at, at];
  for (const [name, value] of Object.entries({ low, high, at })) element.style.setProperty(`--${name}`, `${100 * value}%`);
  return element;
}

export function grid(header, rows) {
  const cells = (tag, values) => h("tr", {}, values.map((value) => h(tag, {}, value)));
  return h("div", { className: "wide", tabIndex: 0 }, h("table", {}, cells("th", header), rows.map((each) => cells("td", each))));
}

// A question that must be answered before anything else. It stays open if `act` fails.
export function confirmed(title, body, caption, act) {
  const error = h("p", { className: "error", role: "alert" });
  const onsubmit = (event) => {
    event.preventDefault();
    act().then(() => dialog.close(), (failure) => fill(error, failure.message));
  };
  const dialog = h("dialog", { "aria-label": title, onclose: () => dialog.remove() },
    h("form", { onsubmit }, h("h2", {}, title), body, error,
      row(button("Cancel", () => dialog.close()), h("button", { className: "primary" }, caption))));
  document.body.append(dialog);
  dialog.showModal();
}

let toastTimer;
export function toast(message, isError = false) {
  const element = fill(byId("toast"), message);
  element.className = `toast shown ${isError ? "bad" : ""}`;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => element.classList.remove("shown"), isError ? 8000 : Math.max(1800, 70 * message.length));
}

// Gives `actionOf` the keys that are meant for a screen: not those in a field, a dialog or a
// shortcut, nor those that press a button or a link which was reached with Tab.
export function onKeys(actionOf, signal) {
  document.addEventListener("keydown", (event) => {
    const { key, target } = event;
    if (document.querySelector("dialog[open]") || event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
    if (target.matches("input:not(.typed, [type=checkbox]), select, textarea")) return;
    if (target.matches(key === "Enter" ? "button:not(.toggle), a, summary" : key === " " ? "button, input[type=checkbox], summary" : ":not(*)")) return;
    const action = actionOf(event);
    if (!action) return;
    event.preventDefault();
    if (!event.repeat || /^(Arrow(Up|Down)|Page)/.test(key)) action();
  }, { signal });
}

const [DOUBLE_CLICK_MS, DOUBLE_CLICK_PIXELS] = [500, 6];

// For an element whose buttons give answers. The second click of a double click would land on what
// the first brought up. And a clicked button gives the focus back, or Enter would press it again.
export function guardClicks(element, refocus) {
  let last;
  element.addEventListener("click", (event) => {
    const pressed = event.detail && event.target.closest("button, [type=checkbox]");
    if (!pressed) return;
    setTimeout(refocus);
    const isRepeat = last && event.timeStamp - last.timeStamp < DOUBLE_CLICK_MS && Math.hypot(event.x - last.x, event.y - last.y) < DOUBLE_CLICK_PIXELS;
    if (pressed.matches(".toggle, .undo, input")) return;
    if (isRepeat) event.stopPropagation();
    else last = event;
  }, { capture: true });
  return element;
}
