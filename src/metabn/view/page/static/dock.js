// The numbers of the selected variable: a sheet for each of its parts, side by side.

import { json, latest } from "./api.js";
import { $, button, labelled, make, menu, rebuild, textBox } from "./dom.js";
import { Grid } from "./grid.js";

/** @import { Diagram } from "./diagram.js" */
/** @import { Store } from "./store.js" */
/** @typedef {{ element: HTMLElement, form: HTMLElement, grid?: Grid }} Part */

const AT_FIRST = 12; // parts; the rest come as they are scrolled to

export class Dock {
  wanted = false;
  /** @type {Part[]} */
  #parts = [];
  /** @type {{ name: string, sheets: Sheet[] }} */
  #shown = { name: "", sheets: [] };
  #count = AT_FIRST;

  /** @param {Diagram} diagram @param {Store} store */
  constructor(diagram, store) {
    this.diagram = diagram;
    this.store = store;
    const fail = (/** @type {Error} */ error) => {
      this.#show({ name: "", sheets: [] });
      $("#lack").textContent = error.message;
    };
    this.ask = latest($("#parts"), (/** @type {any} */ found) => found && this.#show(found), fail);
    $("#close-dock").onclick = () => this.open(false);
    $("#parts").onscroll = (
      /** @type {any} */ { target: { scrollLeft, clientWidth, scrollWidth } },
    ) => {
      if (this.#count >= this.#shown.sheets.length || scrollLeft + 2 * clientWidth < scrollWidth)
        return;
      this.#count += AT_FIRST;
      this.#show(this.#shown);
    };
  }

  open(wanted = true) {
    this.wanted = wanted;
    this.refresh();
    if (!wanted) $("#canvas").focus();
    else if (this.diagram.name !== null) this.diagram.visit(this.diagram.name, this.diagram.row);
  }

  refresh() {
    const { store } = this;
    const variable = this.diagram.selected?.variable;
    $("#dock").hidden = !this.wanted || !variable;
    $("aside").classList.toggle("docked", !$("#dock").hidden);
    if (!this.wanted || !variable) return;
    $("#dock h2").textContent = variable.title;
    $("#lack").textContent = variable.problem;
    // Until its own numbers come, those of another variable must not be typed into.
    $("#parts").inert = store.nameNow(this.#shown.name) !== variable.name;
    this.ask(async () => {
      await store.settled();
      const [name, model] = [store.nameNow(variable.name), store.view.model];
      const sheets = store.variables.has(name) && (await json("sheets", { model, target: name }));
      return sheets && !store.waiting && model === store.view.model && { name, sheets };
    });
  }

  /** @param {{ name: string, sheets: Sheet[] }} found */
  #show(found) {
    const { name, sheets } = found;
    const same = this.store.nameNow(this.#shown.name) === name;
    if (!same) this.#count = AT_FIRST;
    for (const { element } of this.#parts.splice(same ? sheets.length : 0)) element.remove();
    this.#shown = found;
    $("#parts").inert = false;
    $("#parts").classList.toggle("several", sheets.length > 1);
    for (const [i, sheet] of sheets.slice(0, this.#count).entries()) {
      const part = (this.#parts[i] ??= this.#newPart());
      if (!sheet.cells.length || !sheet.columns.length) {
        part.grid?.element.remove();
        part.grid = undefined;
      } else {
        /** @type {ConstructorParameters<typeof Grid>[2]} */
        const send = (cells, row, column) =>
          this.#edit(name, i, { op: "set_cells", cells, row, column });
        part.grid ??= new Grid(sheet, (parent) => this.store.titleOf(parent), send);
        part.grid.send = send;
        if (!part.grid.element.isConnected) part.element.append(part.grid.element);
        part.grid.show(sheet);
      }
      rebuild(part.form, this.#form(name, sheet, i, part.grid));
    }
  }

  #newPart() {
    const form = make("div", { className: "form" });
    const element = make("section", {}, form);
    $("#parts").append(element);
    return { element, form };
  }

  /** @param {string} name @param {number} part @param {Edit} edit */
  #edit(name, part, edit) {
    return this.store.edit(() => ({ name: this.store.nameNow(name), part, ...edit }));
  }

  /** @param {string} name @param {Sheet} sheet @param {number} part @param {Grid} [grid] */
  #form(name, sheet, part, grid) {
    const { store } = this;
    const kinds = sheet.kind
      ? store.status.kinds
      : [["", "Defined in Python"], ...store.status.kinds];
    const several = this.#shown.sheets.length > 1;
    const kind = menu("Kind", kinds, sheet.kind, (kind) =>
      store.edit(() => ({
        op: "set_kind",
        name: store.nameNow(name),
        kind,
        part: several ? part : null,
      })),
    );
    const fields = sheet.fields.map((field) => {
      const set = (/** @type {string} */ value) =>
        this.#edit(name, part, { op: "set_field", field: field.path, value });
      const value = field.value === "?" ? "" : [field.value ?? ""].flat().join(", ");
      if (field.kind === "choice")
        return labelled(
          field.label,
          menu(
            field.label,
            field.options.map((x) => [x]),
            value,
            set,
          ),
        );
      const box = textBox(field.label, value, set, { placeholder: field.value === "?" ? "?" : "" });
      box.readOnly = field.kind === "fixed";
      box.className = field.path[0] === "text" ? "equation" : "";
      return labelled(field.label, box);
    });
    const variable = store.variables.get(name);
    const shared = several
      ? (variable?.parents.filter((each) => !variable.selectors.includes(each)) ?? [])
      : [];
    const parents = shared.map((parent) => {
      const checked = sheet.parents.includes(parent);
      const onchange = () =>
        store.edit(() => ({ op: checked ? "disconnect" : "connect", parent, child: name, part }));
      return make(
        "label",
        { className: "tick" },
        make("input", { type: "checkbox", name: parent, checked, onchange }),
        store.titleOf(parent),
      );
    });
    const rest =
      grid && Boolean(sheet.sums) && button("Last column: the rest", () => grid.fillWithRest());
    const count = sheet.wrong.length;
    const words = `${count} ${count > 1 ? "rows do" : "row does"} not add up`;
    const wrong =
      grid &&
      count > 0 &&
      button(words, () => grid.goTo(sheet.wrong[0]), { className: "link alarm" });
    if (!several)
      return [
        labelled("Kind", kind),
        ...fields,
        rest,
        wrong,
        make("p", { className: "hint" }, sheet.hint),
      ];
    // Side by side there is little room, so what is seldom changed is folded away.
    const [seldom, often] = [true, false].map((is) =>
      fields.filter((_, i) => (sheet.fields[i].kind === "optional") === is),
    );
    const folded = make("div", {}, labelled("Kind", kind), ...seldom, ...parents, rest);
    const open = $("details", this.#parts[part].form)?.open ?? false;
    return [make("details", { open }, make("summary", {}, sheet.title), folded), ...often, wrong];
  }
}
