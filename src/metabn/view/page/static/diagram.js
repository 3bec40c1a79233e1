// The network on the canvas: its cards, its arcs, and what is selected.

import { Card } from "./card.js";
import { $, shape } from "./dom.js";
import { Viewport } from "./viewport.js";

/** @import { Store } from "./store.js" */
/** @typedef {{ element: SVGElement, parent: string, from: string, to: string }} Arc */

/** It sends the event "select". */
export class Diagram extends EventTarget {
  /** @type {Map<string, Card>} */
  cards = new Map();
  /** By the name of their child. @type {Map<string, Arc[]>} */
  arcs = new Map();
  /** @type {string | null} */
  name = null; // of the variable that is selected
  row = -1;
  /** @type {Arc | undefined} */
  arc;
  #bands = "";

  /** @param {HTMLElement} canvas @param {Store} store */
  constructor(canvas, store) {
    super();
    this.store = store;
    const svg = shape("svg", { fill: "none" });
    this.layers = {
      bands: shape("g"),
      arcs: shape("g"),
      sketch: shape("g"),
      cards: shape("g"),
      tools: shape("g"),
    };
    svg.append(...Object.values(this.layers));
    canvas.append(svg);
    this.viewport = new Viewport(canvas, svg, () => this.#cull());
    this.update();
    this.viewport.open(this.#busiest()?.box);
  }

  get selected() {
    return this.name === null ? undefined : this.cards.get(this.name);
  }

  /** @param {EventTarget | null} target */
  cardAt(target) {
    const element = target instanceof Element ? target.closest(".node") : null;
    return element ? this.cards.get(element.getAttribute("data-name") ?? "") : undefined;
  }

  /** Only the variables that have changed are drawn anew. */
  update() {
    const { variables, view } = this.store;
    const before = new Map(this.cards);
    for (const [name, card] of before) {
      if (variables.get(name) === card.variable) continue;
      for (const { element } of [card, ...(this.arcs.get(name) ?? [])]) element.remove();
      this.cards.delete(name);
      this.arcs.delete(name);
    }
    for (const [name, variable] of variables) {
      if (this.cards.has(name)) continue;
      const card = new Card(variable);
      const old = before.get(name);
      if (old?.variable.svg === variable.svg) card.show(old.belief, old.prior, old.finding);
      this.cards.set(name, card);
      this.layers.cards.append(card.element);
      this.arcs.set(
        name,
        variable.arcs.map(({ parent, from, svg }) => {
          const element = Object.assign(shape("g", { class: "arc" }), { innerHTML: svg });
          this.layers.arcs.append(element);
          return { element, parent, from, to: name };
        }),
      );
    }
    if (view.bands !== this.#bands) this.layers.bands.innerHTML = this.#bands = view.bands;
    this.viewport.whole = view.frame;
    this.#cull();
    const name = this.name === null ? null : this.store.nameNow(this.name);
    this.#mark(name !== null && variables.has(name) ? name : null, this.row);
  }

  /** With no beliefs, as after impossible evidence, every node is blanked. @param {Beliefs} [beliefs] */
  show(beliefs) {
    const { store } = this;
    const findings = new Map(store.findings.map((each) => [each.name, each]));
    for (const [v, name] of store.view.names.entries()) {
      const finding = findings.get(store.at(name));
      this.cards.get(name)?.show(beliefs?.nodes[v] ?? {}, beliefs?.priors?.[v], finding);
      for (const { element } of this.arcs.get(name) ?? [])
        element.classList.toggle("cut", finding?.mode === "do");
    }
  }

  /** @param {string | null} name @param {Arc} [arc] */
  select(name, row = -1, arc = undefined) {
    const changed = name !== this.name || arc !== this.arc;
    this.#mark(name, row, arc);
    if (changed) this.dispatchEvent(new Event("select"));
  }

  /** Select a variable, and bring it into sight. @param {string} name */
  visit(name, row = -1) {
    this.select(name, row);
    const card = this.selected;
    if (!card) return;
    const [x, y, width] = card.variable.box;
    this.viewport.measure();
    if (row < 0) return this.viewport.reveal(card.variable.box);
    this.viewport.reveal([
      x,
      y + Number($(".track", card.rows[row])?.getAttribute("y")),
      width,
      20,
    ]);
  }

  /** @param {string | null} name @param {number} row @param {Arc} [arc] */
  #mark(name, row, arc = undefined) {
    for (const each of this.viewport.svg.querySelectorAll(".selected, .cursor, .near")) {
      each.classList.remove("selected", "cursor", "near");
    }
    Object.assign(this, { name, row, arc });
    this.selected?.element.classList.add("selected");
    this.selected?.rows[row]?.classList.add("cursor");
    arc?.element.classList.add("selected");
    for (const each of name === null ? [] : this.arcsAt(name)) each.element.classList.add("near");
  }

  /** @param {string} name */
  arcsAt(name) {
    return [...this.arcs.values()].flat().filter(({ from, to }) => from === name || to === name);
  }

  /** A large network opens on the variable that has the most arcs. */
  #busiest() {
    const ends = [...this.arcs.values()].flat().flatMap(({ from, to }) => [from, to]);
    const [most] = [...Map.groupBy(ends, (name) => name).values()].toSorted(
      (a, b) => b.length - a.length,
    );
    return this.store.variables.get(most?.[0] ?? this.store.view.names[0]);
  }

  #cull() {
    const { frame, far, distant } = this.viewport;
    const [left, top, across, down] = frame;
    for (const card of this.cards.values()) {
      const [x, y, width, height] = card.variable.box;
      const seen = x + width > left && x < left + across && y + height + 45 > top && y < top + down;
      card.detail = seen ? (distant ? "outline" : far ? "name" : "all") : "nothing";
    }
  }
}
