// One node. The server draws its face, and the page repaints the beliefs in place.

import { $, shape } from "./dom.js";

/** How much of a card can be seen. A large network stays quick because no more is drawn. */
/** @typedef {"nothing" | "outline" | "name" | "all"} Detail */

export class Card {
  /** @type {Belief} */
  belief = {};
  /** @type {Prior | undefined} */
  prior;
  /** @type {Finding | undefined} */
  finding;
  /** @type {Detail} */
  #detail = "nothing";
  #stale = true;
  /** @type {SVGElement | undefined} */
  #face;
  /** @type {SVGElement | undefined} */
  #brief;

  /** @param {Variable} variable */
  constructor(variable) {
    this.variable = variable;
    this.element = shape("g", {
      class: `node ${variable.kind}`,
      "data-name": variable.name,
      "data-detail": "nothing",
    });
    this.element.classList.toggle("unfinished", Boolean(variable.problem));
    this.element.append(Object.assign(shape("title"), { textContent: variable.title }));
    this.moveTo(variable.box);
  }

  /** @returns {Element[]} */
  get rows() {
    return [...this.element.querySelectorAll(".states .row")];
  }

  /** @param {number[]} corner */
  moveTo([x, y]) {
    this.element.setAttribute("transform", `translate(${x} ${y})`);
  }

  /** @param {Belief} belief @param {Prior | undefined} prior @param {Finding | undefined} finding */
  show(belief, prior, finding) {
    Object.assign(this, { belief, prior, finding });
    this.#stale = true;
    this.#paint();
  }

  /** @param {Detail} detail */
  set detail(detail) {
    if (detail === this.#detail) return;
    this.#detail = this.element.dataset.detail = detail;
    this.#stale = true;
    this.#paint();
  }

  #paint() {
    if (!this.#stale || this.#detail === "nothing") return;
    this.#stale = false;
    const { element, belief, prior, finding } = this;
    const mark = finding ? (finding.mode === "do" ? "forced" : "given") : "";
    for (const name of ["given", "forced"]) element.classList.toggle(name, mark === name);
    if (this.#detail !== "all") return this.#paintBrief();
    const face = (this.#face ??= this.#drawFace());
    write($(".mark", face), mark);
    write($(".summary", face), belief.summary ?? "?");
    paintRows(this.rows, belief, prior?.[0]);
    paintRows([...face.querySelectorAll(".candidates .row")], belief.candidates, prior?.[1]);
    if (this.variable.kind === "continuous") paintCurve(face, belief.curve);
  }

  #drawFace() {
    const { svg, problem, box } = this.variable;
    const face = shape("g", { class: "face" });
    face.innerHTML = svg; // the server has escaped all of the user's text
    const lines = problem.match(/\S.{0,33}(?=\s|$)|\S+/g)?.slice(0, 3) ?? [];
    for (const [i, textContent] of lines.entries()) {
      face.append(
        Object.assign(shape("text", { class: "lack", x: 4, y: box[3] + 15 + 13 * i }), {
          textContent,
        }),
      );
    }
    this.element.append(face);
    return face;
  }

  /** From afar, a card is the darker the more the findings have moved it. */
  #paintBrief() {
    const { title, shown, box } = this.variable;
    const { p = [], text, summary } = this.belief;
    if (!this.#brief) {
      const [width, height] = box.slice(2);
      const size = (/** @type {number} */ letters) =>
        Math.min(34, height / 2.6, (1.55 * width) / letters);
      const name = title.length > 24 ? `${title.slice(0, 23)}…` : title;
      const longest =
        7 + Math.min(18, Math.max(...shown.map(({ length }) => length), summary?.length ?? 0));
      this.#brief = shape("g", { class: "brief" });
      this.#brief.append(
        shape("rect", { class: "outline", width, height, rx: 10 }),
        Object.assign(
          shape("text", { x: width / 2, y: height / 2 - 3, "font-size": size(name.length) }),
          { textContent: name },
        ),
        shape("text", {
          x: width / 2,
          y: height / 2 + size(longest) + 2,
          "font-size": size(longest),
        }),
      );
      this.element.append(this.#brief);
    }
    const [outline, , likeliest] = this.#brief.children;
    const moved = Math.max(0, ...p.map((x, i) => Math.abs(x - (this.prior?.[0]?.[i] ?? x))));
    set(outline, "data-moved", moved > 0.2 ? "much" : moved > 0.02 ? "some" : "");
    if (this.#detail === "outline") return;
    const best = p.indexOf(Math.max(...p));
    write(likeliest, summary ?? (text ? `${shown[best].slice(0, 18)} ${text[best]}` : "?"));
  }
}

/** @param {Element[]} rows @param {Belief | undefined} now @param {number[] | null | undefined} prior */
function paintRows(rows, now, prior) {
  for (const [i, row] of rows.entries()) {
    const [track, bar, range, tick, , change, value] = row.children;
    const [x, , width] = boxOf(track);
    set(bar, "width", (width * (now?.p?.[i] ?? 0)).toFixed(1));
    const [low, high] = now?.intervals?.[i] ?? [0, 0];
    set(range, "x", (x + width * low).toFixed(1));
    set(range, "width", (width * (high - low)).toFixed(1));
    set(tick, "x", (x + (width - 2) * (prior?.[i] ?? 0)).toFixed(1));
    set(tick, "width", prior ? "2" : "0");
    write(change, now?.change?.[i] ?? "");
    write(value, now?.text?.[i] ?? "?");
  }
}

/** @param {Element} face @param {Belief["curve"]} curve */
function paintCurve(face, curve) {
  const [x, y, width, height] = boxOf($(".plot", face));
  const under = (/** @type {number[]} */ heights = []) => {
    const step = width / heights.length;
    const tops = heights.map((h, i) => [x + step * (i + 0.5), y + height * (1 - h)]);
    return tops.length ? [[x, y + height], ...tops, [x + width, y + height]].join(" ") : "";
  };
  set($(".curve", face), "points", under(curve?.heights));
  set($(".prior", face), "points", under(curve?.prior));
  write($(".low", face), curve?.ends[0] ?? "");
  write($(".high", face), curve?.ends[1] ?? "");
}

/** @param {Element} rect */
const boxOf = (rect) =>
  ["x", "y", "width", "height"].map((name) => Number(rect.getAttribute(name)));

/** Writing only what differs spares the browser most of its layout.
 * @param {Element} element @param {string} name @param {string} value */
function set(element, name, value) {
  if (element.getAttribute(name) !== value) element.setAttribute(name, value);
}

/** @param {Element | null} element @param {string} text */
function write(element, text) {
  if (element && element.textContent !== text) element.textContent = text;
}
