// Finding a variable by any part of its name or caption.

import { $, make } from "./dom.js";

/** @import { Diagram } from "./diagram.js" */

const MOST = 12;

/** @param {Diagram} diagram */
export function listenForSearch(diagram) {
  /** @type {[HTMLInputElement, HTMLElement]} */
  const [input, list] = [$("#search"), $("#matches")];
  /** @type {Variable[]} */
  let matches = [];
  let current = 0;

  /** @param {Variable[]} next */
  function show(next, at = 0) {
    [matches, current] = [next, at];
    const options = matches.map((each, i) => {
      const option = { id: `match-${i}`, role: "option", ariaSelected: `${i === at}` };
      return make("li", { ...option, onclick: () => choose(each) }, each.title);
    });
    list.replaceChildren(...(options.length ? options : [make("li", {}, "No such variable")]));
    list.hidden = !input.value;
    input.ariaExpanded = `${!list.hidden}`;
    input.setAttribute("aria-activedescendant", options[at]?.id ?? "");
  }

  /** @param {Variable} variable */
  function choose({ name }) {
    diagram.visit(name);
    $("#canvas").focus();
  }

  // The list stays until the click is over, or a tap would go on to whatever lies beneath.
  list.onmousedown = (event) => event.preventDefault();
  input.oninput = () => {
    const text = input.value.trim().toLowerCase();
    const all = text ? [...diagram.store.variables.values()] : [];
    const found = all.filter(({ name, caption }) =>
      [name, caption].some((each) => each.toLowerCase().includes(text)),
    );
    show(found.sort((a, b) => a.title.length - b.title.length).slice(0, MOST));
  };
  input.onblur = () => {
    input.value = "";
    show([]);
  };
  input.onkeydown = (event) => {
    const step = { ArrowDown: 1, ArrowUp: matches.length - 1 }[event.key];
    if (event.key === "Escape") $("#canvas").focus();
    else if (matches.length && event.key === "Enter") choose(matches[current]);
    else if (matches.length && step) show(matches, (current + step) % matches.length);
    else return;
    event.preventDefault();
  };
}
