// Panning and zooming, by mouse or by touch.

const LARGEST = 4;
const READABLE = 0.85;
const DRAG = 5; // pixels that a click may slip

export class Viewport {
  // The top left corner stays put when the canvas changes size, so that nothing jumps.
  left = 0;
  top = 0;
  scale = 1;
  width = 1;
  height = 1;
  /** @type {Box} */
  whole = [0, 0, 1, 1];
  /** What a press begins, if not a pan. @type {(event: PointerEvent) => Drag | null} */
  grab = () => null;
  /** @type {Map<number, PointerEvent>} */
  #down = new Map();
  /** @type {Drag | null} */
  #drag = null;
  #moving = false;

  /** @param {HTMLElement} canvas @param {SVGElement} svg @param {() => void} moved */
  constructor(canvas, svg, moved) {
    this.canvas = canvas;
    this.svg = svg;
    this.moved = moved;
    new ResizeObserver(() => this.measure()).observe(canvas);
    canvas.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
    canvas.addEventListener("pointerdown", (event) => this.#press(event));
    addEventListener("pointermove", (event) => this.#move(event));
    addEventListener("pointerup", (event) => this.#release(event));
    addEventListener("pointercancel", (event) => this.#release(event));
  }

  /** What is in sight, in the picture's units. @returns {Box} */
  get frame() {
    return [this.left, this.top, this.width / this.scale, this.height / this.scale];
  }

  /** The same, without the empty space around the network. */
  get content() {
    const [a, b] = [this.frame, this.whole];
    const start = [0, 1].map((i) => Math.max(a[i], b[i]));
    const size = [0, 1].map((i) => Math.min(a[i] + a[i + 2], b[i] + b[i + 2]) - start[i]);
    return Math.min(...size) < 1 ? b : [...start, ...size];
  }

  /** States are then too small to read, so a card shows only its name and its likeliest one. */
  get far() {
    return this.scale < 0.55;
  }

  get distant() {
    return this.scale < 0.17;
  }

  measure() {
    this.width = this.canvas.clientWidth || 1;
    this.height = this.canvas.clientHeight || 1;
    this.#apply();
  }

  /** All of it if that can be read, and otherwise the part around one box. @param {Box} [box] */
  open(box) {
    this.measure();
    if (!box || this.#fitting > 0.7) return this.fit();
    this.#centre(box, READABLE);
    const [frame, whole] = [this.frame, this.whole];
    const within = (/** @type {number} */ i) =>
      whole[i + 2] < frame[i + 2]
        ? whole[i] + (whole[i + 2] - frame[i + 2]) / 2
        : Math.min(Math.max(frame[i], whole[i]), whole[i] + whole[i + 2] - frame[i + 2]);
    [this.left, this.top] = [within(0), within(1)];
    this.#apply();
  }

  fit() {
    this.#centre(this.whole, this.#fitting);
  }

  /** @param {number} right @param {number} down */
  pan(right, down) {
    this.left += right / this.scale;
    this.top += down / this.scale;
    this.#apply();
  }

  /** The point at these pixels of the canvas stays where it is. @param {number} factor */
  zoom(factor, x = this.width / 2, y = this.height / 2) {
    const before = this.scale;
    this.scale = Math.min(LARGEST, Math.max(Math.min(0.3, this.#fitting / 2), before * factor));
    const slip = this.scale / before - 1;
    this.pan(x * slip, y * slip);
  }

  /** It moves no more than it must. @param {Box} box */
  reveal(box) {
    if (this.far) return this.#centre(box, READABLE);
    const frame = this.frame;
    const shift = (/** @type {number} */ i) =>
      Math.min(
        box[i] - 50 - frame[i],
        Math.max(0, box[i] + box[i + 2] + 50 - frame[i] - frame[i + 2]),
      );
    const inside = (/** @type {number} */ i) =>
      box[i] >= frame[i] && box[i] + box[i + 2] <= frame[i] + frame[i + 2];
    this.pan(inside(0) ? 0 : shift(0) * this.scale, inside(1) ? 0 : shift(1) * this.scale);
  }

  /** @param {MouseEvent} event @returns {Point} */
  pointOf(event) {
    const [x, y] = this.#pixelOf(event);
    return [this.left + x / this.scale, this.top + y / this.scale];
  }

  /** @param {MouseEvent} event */
  #pixelOf({ clientX, clientY }) {
    const { left, top } = this.canvas.getBoundingClientRect();
    return [clientX - left, clientY - top];
  }

  get #fitting() {
    return Math.min(1.15, this.width / this.whole[2], this.height / this.whole[3]);
  }

  /** @param {Box} box @param {number} scale */
  #centre([x, y, width, height], scale) {
    this.scale = scale;
    this.left = x + (width - this.width / scale) / 2;
    this.top = y + (height - this.height / scale) / 2;
    this.#apply();
  }

  #apply() {
    this.svg.setAttribute("viewBox", this.frame.join(" "));
    this.svg.classList.toggle("distant", this.distant);
    this.moved();
  }

  /** @param {WheelEvent} event */
  #wheel(event) {
    event.preventDefault();
    const speed = event.deltaMode ? 0.05 : event.ctrlKey ? 0.01 : 0.002; // lines, a pinch, pixels
    this.zoom(Math.exp(-event.deltaY * speed), ...this.#pixelOf(event));
  }

  /** @param {PointerEvent} event */
  #press(event) {
    if (event.button) return;
    this.#down.set(event.pointerId, event);
    if (this.#moving) this.#drag?.end(null);
    this.#drag = this.#down.size === 1 ? this.grab(event) : null;
  }

  /** @param {PointerEvent} event */
  #move(event) {
    const last = this.#down.get(event.pointerId);
    if (!last) return;
    const [right, down] = [last.clientX - event.clientX, last.clientY - event.clientY];
    if (!this.#moving && Math.hypot(right, down) < DRAG) return;
    this.#moving = true;
    this.canvas.setPointerCapture(event.pointerId); // so that the drag ends in no click on a node
    this.#down.set(event.pointerId, event);
    const other = [...this.#down.values()].find((each) => each !== event);
    if (other) {
      const apart = (/** @type {PointerEvent} */ one) =>
        Math.hypot(one.clientX - other.clientX, one.clientY - other.clientY) || 1;
      this.zoom(apart(event) / apart(last), ...this.#pixelOf(other));
    } else if (this.#drag) this.#drag.move(this.pointOf(event));
    else this.pan(right, down);
  }

  /** @param {PointerEvent} event */
  #release(event) {
    if (!this.#down.delete(event.pointerId)) return;
    if (this.#moving) this.#drag?.end(event.type === "pointerup" ? event : null);
    this.#drag = null;
    this.#moving &&= this.#down.size > 0;
  }
}
