// What a variable, or the model, is called and made of: the Node panel while editing.

import { button, labelled, make, menu, textBox } from "./dom.js";

/** @import { Store } from "./store.js" */

/** @param {Store} store */
export function modelForm(store) {
  const { title, note, recall } = store.view;
  const describe = (/** @type {object} */ change) =>
    store.edit(() => ({ op: "describe", ...change }));
  const decisions = [...store.variables.values()].filter(({ kind }) => kind === "decision");
  const box = make("input", {
    type: "checkbox",
    name: "recall",
    checked: recall,
    onchange: () => describe({ recall: !recall }),
  });
  return [
    labelled(
      "Title",
      textBox("Title", title, (title) => describe({ title })),
    ),
    labelled(
      "Note",
      textBox("Note", note, (note) => describe({ note }), { lines: 4 }),
    ),
    decisions.length > 1 &&
      make("label", { className: "tick" }, box, "Decisions recall what earlier ones knew"),
  ];
}

/** @param {Store} store @param {Variable} variable */
export function variableForm(store, variable) {
  // An earlier edit may still be on its way, so each is made from the variable as it is by then.
  const now = () => store.variables.get(store.nameNow(variable.name)) ?? variable;
  const edit = (/** @type {string} */ op, more = {}) =>
    store.edit(() => ({ op, name: now().name, ...more }));
  const levels = [...store.variables.values()].some(({ level }) => level);
  const level = textBox("Level", variable.level, (text) =>
    edit("set_place", { level: Number(text) }),
  );
  const once = make("input", {
    type: "checkbox",
    name: "once",
    checked: variable.once,
    onchange: () => edit("set_place", { once: !variable.once }),
  });
  return [
    labelled(
      "Name",
      textBox("Name", variable.name, (text) => edit("rename", { new: text.trim() })),
    ),
    labelled(
      "Caption",
      textBox("Caption", variable.caption, (caption) => edit("label", { caption }), {
        placeholder: "What readers see, if not the name",
      }),
    ),
    ...(variable.states.length ? statesForm(store, variable, now) : []),
    ...parentsForm(store, variable, now),
    labelled(
      "Note",
      textBox("Note", variable.note, (note) => edit("label", { note }), {
        lines: 3,
        placeholder: "Where its numbers come from",
      }),
    ),
    levels && labelled("Level", level),
    store.view.is_dynamic &&
      make("label", { className: "tick" }, once, "It exists once, and not at each step"),
    button("Delete this variable", () => edit("remove"), { className: "link alarm" }),
  ];
}

/** @param {Store} store @param {Variable} variable @param {() => Variable} now */
function statesForm(store, variable, now) {
  /** @param {(pairs: (string | null)[][]) => (string | null)[][]} change it takes each [new name, old name] */
  const set = (change) =>
    store.edit(() => {
      const pairs = change(now().states.map((state) => [state, state]));
      return {
        op: "set_states",
        name: now().name,
        states: pairs.map(([state]) => state),
        were: pairs.map(([, old]) => old),
      };
    });
  const rows = variable.states.map((state, i) => {
    const rename = (/** @type {string} */ text) =>
      set((pairs) => pairs.with(i, [text.trim(), pairs[i][1]]));
    const up = () => set((pairs) => pairs.with(i - 1, pairs[i]).with(i, pairs[i - 1]));
    return make(
      "div",
      { className: "line" },
      textBox(`State ${i + 1}`, state, rename, { title: variable.shown[i] }),
      button("↑", up, { ariaLabel: `Move ${state} up`, disabled: !i }),
      button("×", () => set((pairs) => pairs.toSpliced(i, 1)), {
        ariaLabel: `Remove the state ${state}`,
        disabled: variable.states.length < 2,
      }),
    );
  });
  const add = (/** @type {string} */ text) =>
    text.trim() && set((pairs) => [...pairs, [text.trim(), null]]);
  return [
    make("h3", {}, variable.kind === "decision" ? "Options" : "States"),
    make("div", { className: "lines" }, ...rows),
    textBox("Add a state", "", add, { placeholder: "Add one: type it, then Enter" }),
  ];
}

/** @param {Store} store @param {Variable} variable @param {() => Variable} now */
function parentsForm(store, variable, now) {
  const arc = (/** @type {string} */ op, /** @type {string} */ parent) =>
    store.edit(() => ({ op, parent, child: now().name }));
  const rows = variable.parents.map((parent) =>
    make(
      "div",
      { className: "line" },
      make(
        "span",
        {},
        store.titleOf(parent),
        variable.selectors.includes(parent) && make("small", {}, " selects it"),
      ),
      button("×", () => arc("disconnect", parent), {
        ariaLabel: `Remove the arc from ${store.titleOf(parent)}`,
      }),
    ),
  );
  const all = [...store.variables.values()]
    .filter(({ kind }) => kind !== "utility")
    .sort((a, b) => a.title.localeCompare(b.title));
  const others = all.filter((each) => each !== variable);
  const earlier = (store.view.is_dynamic ? all : [variable]).filter(
    ({ once, kind }) => !once && kind !== "utility",
  );
  const parents = [
    ...others.map(({ name, title }) => [name, title]),
    ...earlier.map(({ name, title }) => [`${name}[t-1]`, `${title}, one step earlier`]),
  ].filter(([name]) => !variable.parents.includes(name));
  const selectors = others.filter(
    ({ name, states }) => states.length && !variable.selectors.includes(name),
  );
  const differ = (/** @type {string} */ selector) =>
    store.edit(() => ({ op: "differ_by", name: now().name, selector }));
  return [
    make("h3", {}, variable.kind === "decision" ? "Known when it is made" : "Parents"),
    ...rows,
    menu("Add a parent", [["", "Add a parent…"], ...parents], "", (parent) =>
      arc("connect", parent),
    ),
    variable.kind !== "decision" &&
      selectors.length > 0 &&
      menu(
        "This differs by",
        [["", "This differs by…"], ...selectors.map(({ name, title }) => [name, title])],
        "",
        differ,
      ),
  ];
}
