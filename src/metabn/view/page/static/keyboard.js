// The diagram is one stop for Tab. Within it, the arrows choose a node and a state.

import { $, isText, isTyping } from "./dom.js";

/** @import { Diagram } from "./diagram.js" */
/** @import { Drawing } from "./drawing.js" */

/** @type {Record<string, Point>} */
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const PAN = 80;
const NUDGE = 20;

/** @param {Diagram} diagram @param {Drawing} drawing @param {{ pick(): void, save(): void, setMode(mode: string): void }} page */
export function listenForKeys(diagram, drawing, { pick, save, setMode }) {
  const { viewport, store } = diagram;

  /** @param {number} right @param {number} down */
  function move(right, down) {
    const middle = (/** @type {Variable} */ { box }) => Math.round(box[1] + box[3] / 2);
    const order = [...store.variables.values()].sort(
      (a, b) => middle(a) - middle(b) || a.box[0] - b.box[0],
    );
    const now = diagram.selected?.variable;
    if (!now) order[0] && diagram.visit(order[0].name);
    else if (right)
      diagram.visit(order[(order.indexOf(now) + right + order.length) % order.length].name);
    else diagram.visit(now.name, Math.max(-1, Math.min(now.states.length - 1, diagram.row + down)));
    speak(diagram);
  }

  /** @param {string} selector */
  function go(selector) {
    const box = $(selector);
    box?.focus();
    box?.select?.();
  }

  /** @type {Record<string, () => unknown>} */
  const keys = {
    Enter: pick,
    " ": pick,
    Escape: () => diagram.select(null),
    "+": () => viewport.zoom(1.4),
    "=": () => viewport.zoom(1.4),
    "-": () => viewport.zoom(1 / 1.4),
    0: () => viewport.fit(),
    o: () => setMode("given"),
    i: () => setMode("do"),
    e: () => setMode("edit"),
    t: () => go($("#dock .editor") ? "#dock .editor" : "#dock input"),
  };
  /** @type {Record<string, () => unknown>} */
  const editing = {
    n: () => drawing.add("table"),
    p: () => go('#subject [name="Add a parent"]'),
    F2: () => go("#subject [name=Name]"),
    Delete: () => drawing.remove(),
    Backspace: () => drawing.remove(),
  };

  viewport.canvas.addEventListener("keydown", (event) => {
    const arrow = ARROWS[event.key];
    const action = keys[event.key] ?? (drawing.on ? editing[event.key] : undefined);
    if (event.altKey || !(arrow || action)) return;
    if (event.ctrlKey || event.metaKey) {
      if (!arrow || !drawing.on || diagram.name === null) return;
      drawing.shift(diagram.name, NUDGE * arrow[0], NUDGE * arrow[1]);
    } else if (action) action();
    else if (event.shiftKey) viewport.pan(PAN * arrow[0], PAN * arrow[1]);
    else move(...arrow);
    event.preventDefault();
  });

  addEventListener("keydown", (event) => {
    // Undo belongs to a box only while it holds typing that has not been sent.
    const typing = isTyping(event.target);
    const key = (event.ctrlKey || event.metaKey ? "^" : "") + event.key.toLowerCase();
    if (key === "^s") save();
    else if (key === "/" && !isText(event.target)) $("#search").focus();
    else if (key === "^z" && !typing) store.walk(event.shiftKey ? 1 : -1);
    else if (key === "^y" && !typing) store.walk(1);
    else return;
    event.preventDefault();
  });
}

/** For screen readers. @param {Diagram} diagram */
export function speak({ selected, row }) {
  if (!selected) return;
  const { variable, belief } = selected;
  const detail =
    row < 0
      ? variable.problem || belief.summary
      : `${variable.shown[row]} ${belief.text?.[row] ?? "unknown"}`;
  $("#spoken").textContent = `${variable.title} ${detail ?? ""}`;
}
