// One text at a time: for training, for the audit, or of a second coder.
import { call, classOf, dismiss, nameOf, query, quoted, save, state, undo, watch } from "./api.js";
import { button, checkbox, fill, guardClicks, h, keyed, onKeys, toast } from "./dom.js";
import { picker } from "./picker.js";
import { LONG_TEXT, answerOf, texts } from "./text.js";

const SCROLL_STEPS = { ArrowDown: 0.25, ArrowUp: -0.25, PageDown: 0.9, PageUp: -0.9 }; // of the height
const histories = new Map();
let showsGuess = false;

// `asked` names the server's queue. `ended` gives what is shown once that has no text left.
export async function asking(root, signal, asked, ended) {
  const place = JSON.stringify([asked.queue, asked.coder, state.file]);
  const history = histories.get(place) ?? histories.set(place, []).get(place); // functions that undo a step
  const isForTraining = asked.queue === "label";
  const following = async () => (await call(`next?${query(asked)}`)).next;
  let item = await following();
  let work = null; // what is being saved
  if (signal.aborted) return;

  const question = h("p", { className: "question" });
  const card = h("article", { className: "card current", tabIndex: 0, "aria-live": "polite", "aria-label": "The text to label" });
  const labels = picker((chosen) => answer({ labels: chosen }), signal, { counts: isForTraining, isBusy: () => work });
  const [verdicts, guess] = [h("span", { className: "row" }), h("span", { className: "guess" })];
  const undoButton = button(keyed("←", "Undo"), goBack, { className: "quiet undo" });
  const sought = () => classOf(item?.looking_for);
  const focus = () => !signal.aborted && (labels.typed.hidden || !item ? card : labels.typed).focus({ preventScroll: true });

  // A key that is pressed before the next text shows must not label it unseen.
  function exclusively(step) {
    work ??= step().finally(() => { work = null; });
    return work;
  }

  function show(next, ticked = next?.kept) {
    item = next;
    labels.reset(ticked);
    draw();
  }

  const moveOn = () => exclusively(async () => show(await following()));
  const skip = () => (item?.state === "labelled" ? moveOn() : sought() ? refuse() : answer({ skip: true }));
  const accept = () => answer({ labels: [...new Set([...labels.ticked(), sought().id])] });

  const answer = (choice) => item && exclusively(async () => {
    try {
      const [result, { looking_for }] = [await save(item, choice, { asking: asked }), item];
      history.push(async () => {
        const restored = await undo(result, { asking: asked });
        return restored && [{ ...restored, looking_for }, result.item.labels];
      });
      toast(`Saved: ${answerOf(result.item)}`);
      show(result.next);
    } catch (error) {
      if (!error.conflict) throw error;
      toast("Not saved.", true);
      show(error.conflict);
    }
  });

  // For an answer that gives no label. `say` is called with true, and with false to undo it.
  const otherwise = (say, message) => exclusively(async () => {
    const before = item;
    await say(true);
    history.push(() => say(false).then(() => [before]));
    toast(message);
    show(await following());
  });

  function refuse() {
    const [{ key }, { id, name }] = [item, sought()];
    return otherwise((isSaid) => call("refusals", { key, label: id, is_undone: !isSaid }), `Saved: not “${name}”`);
  }

  function giveUp() {
    const { id, name } = sought();
    asked.label = null;
    return otherwise((isSaid) => dismiss(`rare ${id}`, isSaid), `No longer looking for “${name}”`);
  }

  // Unlike an answer, it waits its turn: three quick presses undo three answers.
  async function goBack() {
    while (work) await work.catch(() => {});
    return history.length && exclusively(async () => {
      const restored = await history.at(-1)();
      history.pop();
      if (!restored) return draw();
      toast("Undone");
      show(...restored);
    });
  }

  function drawQuestion() {
    const label = sought();
    question.className = `question${item?.state === "labelled" ? " notice" : ""}`;
    if (item?.state === "labelled") {
      fill(question, `Another tab made this ${answerOf(item)}. Choose again to replace that, or `, button("keep it", moveOn, { className: "small" }));
    } else if (item?.was) {
      fill(question, h("b", {}, `This was “${item.was.join("” and “")}”, which has been split. What is it now?`), ` ${state.tally.split} left`);
    } else if (label) {
      fill(question, h("b", {}, `Is this “${label.name}”?`), " ", label.description);
    } else {
      fill(question, item && h("b", {}, state.multi_label ? "Which labels fit this text?" : "Which label fits this text?"));
    }
    fill(verdicts, label ? [
      button(keyed(!state.multi_label && "↵", `Yes, “${label.name}”`), accept, { className: "primary" }),
      button(keyed("→", "No"), refuse),
      button(label.count ? "There are no more" : "There are none", giveUp, { className: "quiet" }),
    ] : item && button(keyed("→", "Skip"), skip, { className: "quiet" }));
  }

  function draw() {
    drawQuestion();
    fill(card, item ? texts(item) : h("div", { className: "empty" }, ended()));
    if (card.classList.toggle("long", card.textContent.length > LONG_TEXT)) for (const each of card.querySelectorAll(".text")) each.tabIndex = 0;
    labels.element.hidden = !item;
    undoButton.disabled = !history.length;
    drawGuess();
    if (!document.activeElement.matches("input:not(.typed), select, textarea, button:enabled:focus-visible")) focus();
  }

  async function drawGuess() {
    const key = showsGuess && isForTraining && item?.key;
    fill(guess, key && "Asking the model…");
    const found = key && await call(`guess?key=${key}`);
    if (key && showsGuess && key === item?.key) fill(guess, found?.every(nameOf) ? `It guesses ${quoted(found)}` : "No guess for this text");
  }

  // The first text that has more to show, or on the way up the last.
  function scroll(step) {
    const parts = [...card.querySelectorAll(".text")];
    (step > 0 ? parts : parts.reverse()).some((part) => {
      const before = part.scrollTop;
      part.scrollTop += step * part.clientHeight;
      return part.scrollTop !== before;
    });
  }

  function actionOf(event) {
    const { key } = event;
    const chosen = item && labels.actionOf(event);
    if (chosen) return chosen;
    if (key in SCROLL_STEPS) return () => scroll(SCROLL_STEPS[key]);
    if (labels.typed.value) return null;
    return { ArrowRight: skip, ArrowLeft: goBack, Enter: sought() && accept }[key];
  }

  const onchange = ({ target }) => {
    showsGuess = target.checked;
    drawGuess();
  };
  const tools = h("div", { className: "row tools" }, undoButton, verdicts, isForTraining && [guess, checkbox("Show the model’s guess", { checked: showsGuess, onchange })]);
  const panel = guardClicks(h("div", { className: "asking" }, question, card, tools, labels.element), focus);
  fill(root, panel);
  // The text and the labels share what room the window has left.
  const fit = new ResizeObserver(() => panel.style.setProperty("--top", `${panel.getBoundingClientRect().top + scrollY}px`));
  for (const above of document.querySelectorAll("header, .messages, .heading")) fit.observe(above);
  signal.addEventListener("abort", () => fit.disconnect());
  onKeys(actionOf, signal);
  show(item);
  watch(() => [sought()?.name, state.tally.split], drawQuestion, signal);
  watch(() => [state.rounds.length, state.learning?.reading], drawGuess, signal);
  watch(() => [state.files, state.tally.split], () => item || moveOn(), signal);
}
