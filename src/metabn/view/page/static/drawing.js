// Changing the graph on the canvas: adding, moving and deleting variables, and drawing arcs.

import { $, shape } from "./dom.js";

/** @import { Card } from "./card.js" */
/** @import { Diagram } from "./diagram.js" */
/** @import { Store } from "./store.js" */

/** @type {Record<string, string>} */
const NAMES = { table: "Variable", equation: "Number", decision: "Decision", utility: "Utility" };

export class Drawing {
  #on = false;
  /** The card whose handle is shown. @type {Card | undefined} */
  #held;

  /** @param {Diagram} diagram @param {Store} store */
  constructor(diagram, store) {
    this.diagram = diagram;
    this.store = store;
    this.handle = shape("g", { id: "handle" });
    this.handle.append(
      Object.assign(shape("title"), { textContent: "Drag to another variable to draw an arc" }),
      shape("circle", { class: "reach", r: 20 }),
      shape("circle", { r: 10 }),
      shape("path", { d: "M0,-5V5M-4,1L0,5L4,1" }),
    );
    const { viewport } = diagram;
    viewport.grab = (event) => (this.#on ? this.#grab(event) : null);
    viewport.canvas.addEventListener("pointerover", ({ target, buttons }) => {
      if (!buttons) this.#offerHandle(diagram.cardAt(target) ?? this.#held);
    });
    viewport.canvas.addEventListener("dblclick", (event) => {
      if (this.#on && !diagram.selected && !diagram.arc) this.add("table", viewport.pointOf(event));
    });
    diagram.addEventListener("select", () => this.#offerHandle(diagram.selected));
    store.addEventListener("model", () => this.#offerHandle(diagram.selected));
  }

  get on() {
    return this.#on;
  }

  set on(on) {
    this.#on = on;
    this.#offerHandle(this.diagram.selected);
  }

  /** @param {string} kind @param {Point} [position] */
  async add(kind, position) {
    const { store } = this;
    let name = "";
    const taken = await store.edit(() => {
      for (let i = 1; !name || store.variables.has(name); i += 1) name = `${NAMES[kind]}${i}`;
      return { op: "add", name, kind, position: position ?? this.#freePlace() };
    });
    if (!taken) return;
    this.diagram.visit(name);
    $("#subject [name=Name]")?.select();
  }

  remove() {
    const { name, arc } = this.diagram;
    if (arc) this.store.edit(() => ({ op: "disconnect", parent: arc.parent, child: arc.to }));
    else if (name !== null)
      this.store.edit(() => ({ op: "remove", name: this.store.nameNow(name) }));
  }

  /** @param {string} name @param {number} right @param {number} down */
  shift(name, right, down) {
    return this.store.edit(() => {
      const [x, y] = centreOf(this.#box(name));
      return { op: "move", positions: { [name]: [x + right, y + down] } };
    });
  }

  /** An arc is thin, so a click near one counts. @param {MouseEvent} event */
  arcNear({ clientX, clientY }) {
    const arcs = [...this.diagram.arcs.values()].flat();
    for (let step = 0; step < 40; step += 1) {
      const offset = (step % 2 ? 1 : -1) * Math.floor(step / 4);
      const [x, y] = step % 4 < 2 ? [clientX + offset, clientY] : [clientX, clientY + offset];
      const found = document.elementFromPoint(x, y)?.closest(".arc");
      if (found) return arcs.find(({ element }) => element === found);
    }
  }

  /** @param {string} name @returns {Box} */
  #box(name) {
    return this.store.variables.get(name)?.box ?? [0, 0, 0, 0];
  }

  /** The nearest place to the middle of the view where a new card touches no other. */
  #freePlace() {
    const boxes = [...this.store.variables.values()].map(({ box }) => box);
    const [x, y] = centreOf(this.diagram.viewport.frame);
    for (let step = 0; ; step += 1) {
      const reach = 45 * Math.sqrt(step);
      const [u, v] = [x + 1.8 * reach * Math.cos(2.4 * step), y + reach * Math.sin(2.4 * step)];
      const clear = (/** @type {Box} */ box) =>
        Math.abs(centreOf(box)[0] - u) > box[2] / 2 + 150 ||
        Math.abs(centreOf(box)[1] - v) > box[3] / 2 + 100;
      if (boxes.every(clear)) return [u, v];
    }
  }

  /** @param {Card | undefined} card */
  #offerHandle(card) {
    this.#held = this.#on && card?.variable.kind !== "utility" ? card : undefined;
    if (!this.#held) return this.handle.remove();
    const [x, y, width, height] = this.#held.variable.box;
    this.handle.setAttribute("transform", `translate(${x + width} ${y + height})`);
    if (!this.handle.isConnected) this.diagram.layers.tools.append(this.handle);
  }

  /** @param {PointerEvent} event @returns {Drag | null} */
  #grab(event) {
    if (this.#held && this.handle.contains(/** @type {Node} */ (event.target)))
      return this.#arcFrom(this.#held.variable);
    const card = this.diagram.cardAt(event.target);
    return card ? this.#moving(card, this.diagram.viewport.pointOf(event)) : null;
  }

  /** @param {Variable} parent @returns {Drag} */
  #arcFrom({ name, box }) {
    return {
      move: (point) => this.#sketch([centreOf(box)], point),
      end: (event) => {
        this.#sketch([], [0, 0]);
        const child =
          event &&
          this.diagram.cardAt(document.elementFromPoint(event.clientX, event.clientY))?.variable
            .name;
        if (!child || child === name) return;
        this.store
          .edit(() => ({ op: "connect", parent: name, child }))
          .then(() => this.diagram.select(child));
      },
    };
  }

  /** @param {Card} card @param {Point} start @returns {Drag} */
  #moving(card, start) {
    const { name, box } = card.variable;
    const arcs = this.diagram.arcsAt(name);
    const others = arcs.map(({ from, to }) => centreOf(this.#box(from === name ? to : from)));
    let [right, down] = [0, 0];
    return {
      move: (point) => {
        [right, down] = [point[0] - start[0], point[1] - start[1]];
        card.moveTo([box[0] + right, box[1] + down]);
        this.handle.remove();
        for (const { element } of arcs) element.classList.add("lifted");
        this.#sketch(others, centreOf([box[0] + right, box[1] + down, box[2], box[3]]));
      },
      end: async (event) => {
        if (event) await this.shift(name, right, down);
        card.moveTo(box); // if it was moved, another card has taken its place
        for (const { element } of arcs) element.classList.remove("lifted");
        this.#sketch([], [0, 0]);
      },
    };
  }

  /** @param {Point[]} starts @param {Point} end */
  #sketch(starts, end) {
    this.diagram.layers.sketch.replaceChildren(
      ...starts.map((start) => shape("path", { class: "sketch", d: `M${start}L${end}` })),
    );
  }
}

/** @param {Box} box @returns {Point} */
const centreOf = ([x, y, width, height]) => [x + width / 2, y + height / 2];
