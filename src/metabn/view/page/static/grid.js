// A table of numbers that is worked like a spreadsheet. Only the rows in sight are drawn.

import { $, make, written } from "./dom.js";

const ROW = 28; // pixels, as in the stylesheet
const RULER = /** @type {CanvasRenderingContext2D} */ (make("canvas").getContext("2d"));
RULER.font = "600 13px system-ui, Helvetica, Arial, sans-serif";

export class Grid {
  /** The cell with the cursor, and the other corner of the selection. */
  #at = [0, 0];
  #anchor = [0, 0];
  /** Arrow keys leave a cell that is typed over, and move within one that was opened. */
  #typing = /** @type {"" | "over" | "within"} */ ("");
  /** What was typed, until the server's table has it. @type {Map<string, string>} */
  #sent = new Map();
  /** @type {number[]} */
  #lefts = [];
  #drawn = "";

  /**
   * @param {Sheet} sheet
   * @param {(name: string) => string} titleOf
   * @param {(cells: string[][], row: number, column: number) => unknown} send
   */
  constructor(sheet, titleOf, send) {
    this.sheet = sheet;
    this.titleOf = titleOf;
    this.send = send;
    this.table = make("table", { role: "grid" });
    this.editor = make("input", { className: "editor", autocomplete: "off", spellcheck: false });
    this.element = make("div", { className: "grid", tabIndex: -1 }, this.table, this.editor);
    this.element.onscroll = () => this.#drawRows();
    new ResizeObserver(() => this.show(this.sheet, false)).observe(this.element);
    this.#listen();
  }

  /** @param {Sheet} sheet */
  show(sheet, arrived = true) {
    this.sheet = sheet;
    if (arrived) this.#sent.clear();
    const { heads, rows, columns, sums, cells } = sheet;
    const last = [cells.length - 1, columns.length - 1];
    for (const cell of [this.#at, this.#anchor])
      for (const i of [0, 1]) cell[i] = Math.min(cell[i], last[i]);
    const sample = cells
      .slice(0, 300)
      .map((_, r) => Math.floor((r * cells.length) / Math.min(300, cells.length)));
    const fitting = (/** @type {string[]} */ texts) =>
      20 + Math.max(...[...new Set(texts)].map((text) => RULER.measureText(text).width));
    const titles = heads.map(this.titleOf);
    // However many parents there are, half of the width is left to the numbers.
    const most = Math.max(40, (0.55 * $("#dock").clientWidth) / heads.length);
    const widths = [
      ...titles.map((title, i) =>
        Math.min(most, fitting([title, ...sample.map((r) => rows[r][i])])),
      ),
      ...columns.map((name, c) =>
        Math.max(84, Math.min(190, fitting([name, ...sample.map((r) => this.#text(r, c))]))),
      ),
      ...(sums ? [70] : []),
    ].map(Math.round);
    this.#lefts = [0];
    for (const [i, width] of widths.entries()) this.#lefts.push(this.#lefts[i] + width);
    const names = [...titles, ...columns, ...(sums ? ["Sum"] : [])].map((name, i) =>
      this.#heading(name, i),
    );
    for (const [i, name] of names.entries()) name.style.width = `${widths[i]}px`;
    this.table.style.width = `${this.#lefts.at(-1)}px`;
    this.table.ariaRowCount = `${cells.length + 1}`;
    this.table.replaceChildren(
      make("thead", {}, make("tr", {}, ...names)),
      this.table.tBodies[0] ?? make("tbody"),
    );
    this.#drawn = "";
    this.#drawRows();
    this.#place();
  }

  /** In the rows that are selected or, if only one cell is, in all. */
  fillWithRest() {
    const [top, left, bottom, right] = this.#selection;
    const [first, count] =
      top === bottom && left === right ? [0, this.sheet.cells.length] : [top, bottom - top + 1];
    this.#put(Array(count).fill(["rest"]), first, this.sheet.columns.length - 1);
  }

  /** @param {number} row */
  goTo(row) {
    this.#select(row, 0);
  }

  get #selection() {
    const [[a, b], [c, d]] = [this.#at, this.#anchor];
    return [Math.min(a, c), Math.min(b, d), Math.max(a, c), Math.max(b, d)];
  }

  /** @param {string} text @param {number} column */
  #heading(text, column) {
    const isHead = column < this.sheet.heads.length;
    const cell = make("th", { title: text, className: isHead ? "head" : "" }, text);
    if (isHead) cell.style.left = `${this.#lefts[column]}px`;
    return cell;
  }

  /** @param {number} row @param {number} column */
  #text(row, column, spell = written) {
    const [value, sum] = [this.sheet.cells[row][column], this.sheet.sums?.[row]];
    const rest =
      value === "rest" && typeof sum === "number" ? Number((1 - sum).toFixed(15)) : value;
    return (
      this.#sent.get(`${row},${column}`) ?? (typeof rest === "number" ? spell(rest) : (rest ?? ""))
    );
  }

  #drawRows() {
    const { cells, rows, sums, wrong } = this.sheet;
    const first = Math.max(0, Math.floor(this.element.scrollTop / ROW) - 3);
    const end = Math.min(cells.length, first + Math.ceil(innerHeight / 2 / ROW) + 7);
    const [top, left, bottom, right] = this.#selection;
    const state = `${first},${end},${this.#selection}`;
    if (state === this.#drawn) return;
    this.#drawn = state;
    const lines = cells.slice(first, end).map((own, i) => {
      const r = first + i;
      const numbers = own.map((value, c) => {
        const className = value === "?" ? "missing" : value === "rest" ? "rest" : "";
        const ariaSelected = `${r >= top && r <= bottom && c >= left && c <= right}`;
        const cell = make("td", { className, ariaSelected }, this.#text(r, c));
        cell.dataset.at = `${r},${c}`;
        return cell;
      });
      const sum = sums?.[r] ?? null;
      const total =
        sum === null
          ? ""
          : `${Number((own.includes("rest") ? Math.max(1, sum) : sum).toPrecision(6))}`;
      const names = rows[r].map((name, c) => this.#heading(name, c));
      const line = { className: wrong.includes(r) ? "wrong" : "", ariaRowIndex: `${r + 2}` };
      return make(
        "tr",
        line,
        ...names,
        ...numbers,
        Boolean(sums) && make("td", { className: "sum" }, total),
      );
    });
    const [above, below] = [first, cells.length - end].map((count) => {
      const gap = make("tr", { ariaHidden: "true" });
      gap.style.height = `${count * ROW}px`;
      return gap;
    });
    this.table.tBodies[0].replaceChildren(above, ...lines, below);
  }

  /** The editor lies over the cursor with its text selected, so that typing replaces it. */
  #place() {
    const [[row, column], { heads, rows, columns }, { editor }] = [this.#at, this.sheet, this];
    const [left, right] = this.#lefts.slice(heads.length + column);
    Object.assign(editor.style, {
      top: `${(row + 1) * ROW}px`,
      left: `${left}px`,
      width: `${right - left}px`,
    });
    const where = heads.map((name, i) => `${this.titleOf(name)} ${rows[row][i]}`);
    editor.ariaLabel = editor.title = [columns[column], ...where].join(", ");
    editor.classList.toggle("typing", Boolean(this.#typing));
    if (this.#typing) return;
    editor.value = editor.dataset.sent = this.#text(row, column, String);
    if (document.activeElement === editor) editor.select();
  }

  /** @param {number} row @param {number} column */
  #select(row, column, extend = false) {
    this.#commit();
    const { element, sheet } = this;
    const within = (
      /** @type {number} */ x,
      /** @type {number} */ low,
      /** @type {number} */ high,
    ) => Math.max(low, Math.min(x, high));
    this.#at = [
      within(row, 0, sheet.cells.length - 1),
      within(column, 0, sheet.columns.length - 1),
    ];
    if (!extend) this.#anchor = [...this.#at];
    const [y, fixed] = [this.#at[0] * ROW, this.#lefts[sheet.heads.length]];
    const [left, right] = this.#lefts.slice(sheet.heads.length + this.#at[1]);
    element.scrollTop = Math.min(
      y,
      Math.max(element.scrollTop, y + 2 * ROW - element.clientHeight),
    );
    element.scrollLeft = Math.min(
      left - fixed,
      Math.max(element.scrollLeft, right - element.clientWidth),
    );
    this.editor.focus({ preventScroll: true });
    this.#drawRows();
    this.#place();
  }

  #commit() {
    const changed = this.#typing && this.editor.value !== this.editor.dataset.sent;
    this.#typing = "";
    if (changed) this.#put([[this.editor.value]], this.#at[0], this.#at[1]);
    else this.#place();
  }

  /** @param {string[][]} block @param {number} top @param {number} left */
  #put(block, top, left) {
    for (const [r, row] of block.entries()) {
      for (const [c, text] of row.entries()) this.#sent.set(`${top + r},${left + c}`, text);
    }
    this.show(this.sheet, false);
    this.send(block, top, left);
  }

  /** @param {(row: number, column: number) => string} textAt */
  #block(textAt) {
    const [top, left, bottom, right] = this.#selection;
    const row = (/** @type {number} */ r) =>
      Array.from({ length: right - left + 1 }, (_, c) => textAt(r, left + c));
    return Array.from({ length: bottom - top + 1 }, (_, r) => row(top + r));
  }

  /** @param {(row: number, column: number) => string} textAt */
  #fill(textAt) {
    this.#put(this.#block(textAt), this.#selection[0], this.#selection[1]);
  }

  /** A block that divides the selection is repeated over it. @param {string} text */
  #paste(text) {
    const block = text
      .replace(/(\r?\n)+$/, "")
      .split(/\r?\n/)
      .map((line) => line.split("\t"));
    const [top, left, bottom, right] = this.#selection;
    const [height, width] = [block.length, block[0].length];
    this.#typing = "";
    if ((bottom - top + 1) % height || (right - left + 1) % width) this.#put(block, top, left);
    else this.#fill((r, c) => block[(r - top) % height][(c - left) % width] ?? "");
  }

  /** @param {KeyboardEvent} event */
  #key(event) {
    const [[row, column], { cells, columns }] = [this.#at, this.sheet];
    const [command, back] = [event.ctrlKey || event.metaKey, event.shiftKey ? -1 : 1];
    const far = command ? Infinity : 1;
    const page = Math.max(1, Math.floor(this.element.clientHeight / ROW) - 2);
    /** @type {Record<string, number[]>} */
    const moves = {
      ArrowUp: [row - far, column],
      ArrowDown: [row + far, column],
      PageUp: [row - page, column],
      PageDown: [row + page, column],
      ...(this.#typing !== "within" && {
        ArrowLeft: [row, column - far],
        ArrowRight: [row, column + far],
        Home: [command ? 0 : row, 0],
        End: [command ? Infinity : row, Infinity],
      }),
    };
    const next = row * columns.length + column + back;
    const key = (command ? "^" : "") + event.key;
    if (moves[event.key]) this.#select(moves[event.key][0], moves[event.key][1], event.shiftKey);
    else if (key === "Enter") this.#select(row + back, column);
    else if (key === "Tab" && next >= 0 && next < cells.length * columns.length) {
      this.#select(Math.floor(next / columns.length), next % columns.length);
    } else if (key === "Escape") {
      if (!this.#typing) $("#canvas").focus();
      this.#typing = "";
      this.#place();
    } else if (key === "^s") return this.#commit();
    else if (this.#typing) return;
    else if (key === "F2") this.#open();
    else if (key === "Delete" || key === "Backspace") this.#fill(() => "");
    else if (key === "^d") this.#fill((_, c) => this.#text(this.#selection[0], c, String));
    else if (key === "^a") {
      this.#anchor = [cells.length - 1, columns.length - 1];
      this.#select(0, 0, true);
    } else return;
    event.preventDefault();
  }

  #open() {
    this.#typing = "within";
    this.#place();
    this.editor.setSelectionRange(this.editor.value.length, this.editor.value.length);
  }

  #listen() {
    const { editor, table } = this;
    /** @param {MouseEvent} event @param {boolean} extend */
    const point = ({ clientX, clientY }, extend) => {
      const at = document
        .elementFromPoint(clientX, clientY)
        ?.closest("td")
        ?.dataset.at?.split(",")
        .map(Number);
      if (at) this.#select(at[0], at[1], extend);
    };
    table.onmousedown = (event) => {
      event.preventDefault(); // or the editor would lose the focus
      point(event, event.shiftKey);
      if (event.detail === 2) this.#open();
    };
    table.onmousemove = (event) => event.buttons === 1 && !this.#typing && point(event, true);
    editor.onfocus = () => this.#place();
    editor.onblur = () => this.#commit();
    editor.onkeydown = (event) => this.#key(event);
    editor.oninput = () => {
      this.#typing ||= "over";
      this.#place();
    };
    editor.oncopy = editor.oncut = (event) => {
      if (this.#typing) return;
      event.preventDefault();
      const block = this.#block((r, c) => this.#text(r, c, String));
      event.clipboardData?.setData("text/plain", block.map((row) => row.join("\t")).join("\n"));
      if (event.type === "cut") this.#fill(() => "");
    };
    editor.onpaste = (event) => {
      const text = event.clipboardData?.getData("text/plain") ?? "";
      if (this.#typing && !/[\t\n]/.test(text)) return;
      event.preventDefault();
      this.#paste(text);
    };
  }
}
