// What every screen of a project shows: its file, the advice, notices and background work.
import { change, currentFile, dismiss, state, watch } from "./api.js";
import { button, byId, fill, h, link } from "./dom.js";

const STEPS = { train: "Training", predict: "Predicting" };

export function frame() {
  document.querySelector("nav").hidden = false;
  byId("home").title = "This project’s files";
  byId("cancel").onclick = () => change("cancel");
  addEventListener("screen", drawAdvice);
  watch(() => currentFile().name, drawName);
  watch(() => state.tally.advice, drawAdvice);
  watch(doneSteps, () => {
    for (const [name, isDone] of Object.entries(doneSteps())) document.querySelector(`nav [href="#${name}"]`).classList.toggle("done", isDone);
  });
  watch(() => state.notice, drawNotice);
  watch(() => [state.job, state.learning], drawJob);
  const needsPredictions = () => state.unpredicted > 0 && !state.job && !state.is_predicting_stopped && !state.outage;
  watch(needsPredictions, () => needsPredictions() && change("jobs/predict"));
}

function doneSteps() {
  const { classes, labelled, audit } = state.tally;
  const hasLabels = classes.length > 1;
  return {
    codebook: hasLabels && classes.every(({ description }) => description),
    label: hasLabels && labelled >= (state.model ? 1 : state.goal * classes.length),
    train: Boolean(state.model) && !state.is_model_out_of_date,
    audit: audit.is_done && audit.rows > 0,
  };
}

function drawName() {
  document.title = `${currentFile().name} – handful`;
  fill(byId("pool"), currentFile().name);
}

function drawAdvice() {
  const { advice } = state.tally;
  const { place } = document.body.dataset;
  const isThere = advice && (advice.place === place || advice.place === location.hash.slice(1) || (advice.id === "codebook" && place?.startsWith("codebook")));
  byId("advice").hidden = !advice || place === "start" || place === "blind" || (isThere && place === "report");
  fill(byId("advice"), advice && [
    h("span", {}, advice.text),
    !isThere && link(advice.action, advice.place, "button primary small"),
    button("×", () => dismiss(advice.id), { className: "close", "aria-label": "Dismiss this advice", title: "Dismiss this advice" }),
  ]);
}

function drawNotice() {
  fill(byId("notice"), h("span", {}, state.notice), button("Dismiss", () => change("dismiss"), { className: "small" })).hidden = !state.notice;
}

function drawJob() {
  const job = state.job ?? state.learning?.reading;
  byId("cancel").hidden = !state.job;
  byId("job").hidden = !job;
  if (!job) return;
  fill(byId("job-step"), job.step === "Starting" ? STEPS[job.kind] : job.step);
  const minutes = Math.round(job.seconds_left / 60);
  fill(byId("job-left"), Number.isFinite(job.seconds_left) && (minutes ? `about ${minutes} min left` : "under a minute left"));
  if (job.share) byId("job-share").value = job.share;
  else byId("job-share").removeAttribute("value");
}
