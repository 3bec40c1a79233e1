// Building elements. Strings only ever become text nodes, so a name can never be markup.

/** @type {(selector: string, within?: ParentNode) => any} */
export const $ = (selector, within = document) => within.querySelector(selector);

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, unknown>} properties
 * @param {(Node | string | false | undefined)[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.flatMap((each) => (each ? [each] : [])));
  return element;
}

/** @type {(tag: string, attributes?: Record<string, string | number>) => SVGElement} */
export function shape(tag, attributes = {}) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, `${value}`);
  return element;
}

/** @type {(label: string, onclick: () => unknown, more?: Record<string, unknown>) => HTMLButtonElement} */
export const button = (label, onclick, more = {}) =>
  make("button", { type: "button", name: more.ariaLabel ?? label, onclick, ...more }, label);

/** @type {(label: string, control: HTMLElement) => HTMLElement} */
export const labelled = (label, control) =>
  make("label", { className: "field" }, make("span", {}, label), control);

let rebuilding = false;
let seeking = /** @type {HTMLSelectElement | null} */ (null); // the menu that is being typed in

/** @type {(element: any) => boolean} */
export const isText = (element) =>
  element.matches("input:not([type=radio], [type=checkbox], [type=range]), textarea");

/** Whether it holds text that has not been sent. @type {(element: any) => boolean} */
export const isTyping = (box) =>
  isText(box) && box.type !== "search" && box.value !== (box.dataset.sent ?? box.defaultValue);

/**
 * A box for text, which reports a change on Enter or when it is left.
 * @param {string} name
 * @param {unknown} value
 * @param {(text: string) => unknown} changed
 * @param {{ lines?: number, placeholder?: string, title?: string }} options
 */
export function textBox(name, value, changed, { lines, placeholder = "", title = "" } = {}) {
  const common = {
    name,
    ariaLabel: name,
    defaultValue: `${value ?? ""}`,
    placeholder,
    title,
    spellcheck: false,
  };
  const box = lines
    ? make("textarea", { ...common, rows: lines })
    : make("input", { ...common, autocomplete: "off" });
  let sent = box.defaultValue;
  const commit = () => {
    if (rebuilding || box.value === sent) return;
    sent = box.dataset.sent = box.value;
    changed(sent);
  };
  box.onblur = commit;
  let pause = 0;
  box.oninput = (event) => {
    clearTimeout(pause);
    // A note may be long, so it is also kept whenever the typing rests.
    if (lines && !(/** @type {InputEvent} */ (event).isComposing))
      pause = setTimeout(() => box.isConnected && commit(), 1000);
  };
  box.onkeydown = (event) => {
    if (event.key === "Escape") {
      box.value = sent;
      $("#canvas").focus();
    } else if (event.key === "Enter" && !lines) commit();
    else if (event.key.toLowerCase() === "s" && (event.ctrlKey || event.metaKey)) commit();
  };
  return box;
}

/** @type {(name: string, options: string[][], value: string, chosen: (value: string) => unknown) => HTMLSelectElement} */
export function menu(name, options, value, chosen) {
  const items = options.map(([key, text]) =>
    make("option", { value: key, selected: key === value }, text ?? key),
  );
  const select = make("select", { name, ariaLabel: name }, ...items);
  // Each choice here is an edit, so arrows and letters only look through the options.
  const choose = () => {
    seeking = null;
    if (select.value !== value) chosen(select.value);
  };
  select.onpointerdown = () => (seeking = null);
  select.onblur = () => seeking && choose();
  select.onkeydown = (event) => {
    if (event.key === "Escape") {
      [seeking, select.value] = [null, value];
      $("#canvas").focus();
    } else if (event.key === "Enter" && seeking) {
      event.preventDefault();
      choose();
    } else if (/^\S$/u.test(event.key) && !select.matches(":open")) seeking = select;
    if (!["ArrowDown", "ArrowUp"].includes(event.key)) return;
    event.preventDefault();
    seeking = null;
    select.showPicker();
  };
  select.onchange = () => seeking || chosen(select.value);
  return select;
}

/** @type {Map<HTMLElement, () => void>} */
const waiting = new Map();
let pressed = /** @type {EventTarget | null} */ (null);
addEventListener("pointerdown", ({ target }) => (pressed = target), true);
for (const end of ["pointerup", "pointercancel", "keyup", "change"]) {
  addEventListener(end, () => {
    if (end.startsWith("pointer")) pressed = null;
    setTimeout(() => {
      for (const rebuildNow of waiting.values()) rebuildNow();
    });
  });
}

/**
 * New contents that lose no focus, no typing, and no click or choice that has begun.
 * @param {HTMLElement} container
 * @param {(Node | false | undefined)[]} children
 */
export function rebuild(container, children) {
  const held = pressed instanceof HTMLButtonElement ? pressed : seeking;
  if (container.contains(held) || $("select:open", container)) {
    waiting.set(container, () => rebuild(container, children));
    return;
  }
  waiting.delete(container);
  const old = /** @type {HTMLInputElement} */ (document.activeElement);
  const focused = container.contains(old);
  rebuilding = true;
  container.replaceChildren(...children.flatMap((each) => (each ? [each] : [])));
  rebuilding = false;
  if (!focused) return;
  const now = $(`[name="${CSS.escape(old.name ?? "")}"]`, container);
  (now ?? $("#canvas")).focus({ preventScroll: true });
  if (typeof old.selectionStart !== "number" || !now) return;
  if (isTyping(old)) now.value = old.value;
  now.setSelectionRange(old.selectionStart, old.selectionEnd);
}

/** @type {(message: string, ...actions: Action[]) => void} */
export function notify(message, ...actions) {
  const bar = $("#notice");
  const close = () => (bar.hidden = true);
  const buttons = actions.map(([label, run]) => button(label, () => close() && run()));
  bar.replaceChildren(
    make("p", {}, message),
    ...buttons,
    button(actions.length ? "Close" : "OK", close),
  );
  bar.hidden = !message;
}

/** @param {number} x */
export const written = (x) => `${Number(x.toPrecision(10))}`;

/** Once the next frame is on the screen. @param {() => void} work */
export function afterPaint(work) {
  requestAnimationFrame(() => setTimeout(work));
}
