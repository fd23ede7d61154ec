import { call, classes, refresh, state } from "./api.js";
import { audit } from "./audit.js";
import { codebook } from "./codebook.js";
import { byId, fill, h, toast } from "./dom.js";
import { files, start } from "./files.js";
import { frame } from "./frame.js";
import { label } from "./label.js";
import { report } from "./report.js";
import { table } from "./table.js";
import { train } from "./train.js";

const REFRESH_MS = 1000;
const screens = { start, files, codebook, label, train, audit, report, texts: table };
let leaving;

// An address is #screen/part?filters. A screen gets its element, a signal that it was left, and those two.
function route() {
  const [place, filters] = location.hash.slice(1).split("?");
  const [wanted, part = ""] = place.split("/");
  const isKnown = Object.hasOwn(screens, wanted) && (wanted !== "start" || state.lists_projects);
  const name = !state.project ? "start" : isKnown ? wanted : classes().length < 2 ? "codebook" : "label";
  if (state.project && name !== wanted) history.replaceState(null, "", `#${name}`);
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#${name}` ? "page" : null;
  leaving?.abort();
  leaving = new AbortController();
  const root = h("div", { className: `screen-${name}` });
  fill(document.querySelector("main"), root).focus({ preventScroll: true });
  document.body.dataset.place = part ? `${name}/${part}` : name;
  screens[name](root, leaving.signal, part, new URLSearchParams(filters));
  dispatchEvent(new Event("screen"));
}

async function begin() {
  if (state.project) {
    await call("learn", {});
    await refresh();
    frame();
  }
  addEventListener("hashchange", route);
}

addEventListener("unhandledrejection", (event) => toast(event.reason.message, true));
// A file that misses the place to drop it must not take the page's place.
for (const name of ["dragover", "drop"]) addEventListener(name, (event) => event.preventDefault());
for (let isShown = false; ; await new Promise((resolve) => setTimeout(resolve, REFRESH_MS))) {
  if (document.hidden && isShown) continue;
  await refresh();
  fill(byId("outage"), state.outage).hidden = !state.outage;
  if (!state.outage && !leaving) await begin();
  if (!state.outage && !isShown) route();
  isShown = !state.outage;
}
