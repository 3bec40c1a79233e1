// The side panel: the selected variable, and the server's tables for the open tab.

import { json, latest } from "./api.js";
import { $, button, labelled, make, menu, rebuild, textBox } from "./dom.js";
import { modelForm, variableForm } from "./inspector.js";
import { fitTables, sectionOf } from "./sections.js";

/** @import { Diagram } from "./diagram.js" */
/** @import { Store } from "./store.js" */

/** What a tab says while no variable is selected, if it needs one. @type {Record<string, string>} */
const HINTS = {
  node: "Click a variable's name to see its numbers.",
  why: "Click a variable's name to see which findings moved it.",
  next: "Click a variable's name to see what would tell you most about it.",
  sensitivity:
    "Click a variable's name to see which numbers it depends on, or a decision's to see where it flips.",
  time: "Click a variable's name to see it over time.",
};

export class Panel {
  /** The variables that scenarios and the report are about. @type {string[]} */
  #targets = [];
  /** The state that was asked about, for each variable. @type {Map<string, string>} */
  #states = new Map();
  /** @type {Belief[]} */
  series = [];

  /** @param {Diagram} diagram @param {Store} store @param {{ mode(): string, showNumbers(): void, update(): void }} page */
  constructor(diagram, store, page) {
    this.diagram = diagram;
    this.store = store;
    this.page = page;
    const sheets = $("#sheets");
    const fill = (/** @type {Section[]} */ sections) => {
      sheets.replaceChildren(
        ...sections.map((each) => sectionOf(each, (text) => this.#linkByTitle(text))),
      );
      fitTables(sheets);
    };
    this.ask = latest(sheets, fill, ({ message }) =>
      sheets.replaceChildren(make("p", {}, message)),
    );
    new ResizeObserver(() => fitTables(sheets)).observe($("aside"));
    $("#tabs").onchange = () => this.refresh();
    this.tab = this.#tabs.decision ? "decision" : "node";
  }

  get tab() {
    return /** @type {string} */ ($("#tabs :checked").value);
  }

  set tab(tab) {
    $(`#tabs [value=${tab}]`).checked = true;
  }

  get targets() {
    return this.#targets
      .map((name) => this.store.nameNow(name))
      .filter((name) => this.store.variables.has(name));
  }

  /** Those that only some models have. @returns {Record<string, boolean>} */
  get #tabs() {
    const { variables, view } = this.store;
    const decision = [...variables.values()].some(({ kind }) => kind === "decision");
    return { decision, scenarios: !view.is_dynamic, time: view.is_dynamic, sites: view.has_sites };
  }

  /** The part that needs no answer from the server. */
  redraw() {
    for (const [tab, shown] of Object.entries(this.#tabs)) {
      $(`#tabs [value=${tab}]`).parentElement.hidden = !shown;
      if (!shown && this.tab === tab) this.tab = "node";
    }
    document.body.dataset.tab = this.tab;
    rebuild($("#subject"), this.#subject(this.diagram.selected?.variable));
  }

  refresh() {
    this.redraw();
    const { tab, store } = this;
    const name = this.diagram.name;
    if (["node", "time"].includes(tab) || (name === null && tab in HINTS))
      return this.ask(async () => []);
    const state = name === null ? undefined : this.#state(name);
    this.ask(async () =>
      json(tab, { ...store.question, target: name ?? undefined, state, targets: this.targets }),
    );
  }

  /** @param {string} name */
  #state(name) {
    const state = this.#states.get(name);
    return state && this.store.variables.get(name)?.states.includes(state) ? state : undefined;
  }

  /** @param {Variable | undefined} variable @returns {(HTMLElement | false)[]} */
  #subject(variable) {
    const { tab, store } = this;
    const editing = this.page.mode() === "edit";
    if (tab === "scenarios") return this.#scenarios();
    if (tab === "decision") return [this.#tolerance()];
    if (tab === "sites") return [];
    if (!variable)
      return [
        ...(editing && tab === "node" ? modelForm(store) : this.#welcome()),
        ...this.#unfinished(),
      ];
    const title = make("h2", {}, variable.title);
    const number = variable.kind === "continuous" && !editing && this.#numberForm(variable);
    if (tab === "time") return [title, number, this.#overTime(variable)];
    if (tab !== "node")
      return [
        title,
        number,
        tab !== "next" && variable.kind === "discrete" && this.#stateMenu(variable),
      ];
    const numbers = button("Show its numbers", this.page.showNumbers, { className: "numbers" });
    if (editing) return [...variableForm(store, variable), numbers];
    const children = [...store.variables.values()].filter(({ arcs }) =>
      arcs.some(({ from }) => from === variable.name),
    );
    const relatives = Object.entries({
      Parents: variable.parents,
      Children: children.map(({ name }) => name),
    });
    return [
      title,
      number,
      ...[variable.caption && variable.name, variable.note].map(
        (line) => Boolean(line) && make("p", {}, line),
      ),
      ...relatives.map(
        ([label, names]) =>
          names.length > 0 && make("p", {}, `${label} `, ...names.map((name) => this.#link(name))),
      ),
      numbers,
    ];
  }

  #welcome() {
    const { note, names } = this.store.view;
    const lines = [note, `${names.length.toLocaleString("en")} variables.`, HINTS[this.tab]].filter(
      Boolean,
    );
    return [
      make("h2", {}, this.store.title || "Network"),
      ...lines.map((line) => make("p", {}, line)),
    ];
  }

  #unfinished() {
    const open = [...this.store.variables.values()].filter(({ problem }) => problem);
    const lines = open
      .slice(0, 50)
      .map(({ name, problem }) => make("p", {}, this.#link(name), ` ${problem}`));
    return open.length ? [make("h3", {}, "Still to do"), ...lines] : [];
  }

  /** @param {Variable} variable */
  #numberForm({ name, title }) {
    const { store } = this;
    const value = store.findingOn(store.at(name))?.value;
    const defaultValue = ["string", "number"].includes(typeof value) ? `${value}` : "";
    const input = make("input", {
      name: `Value of ${name}`,
      ariaLabel: `Value of ${title}`,
      defaultValue,
      placeholder: "A number, or a range such as 2..3",
    });
    const onsubmit = (/** @type {Event} */ event) => {
      event.preventDefault();
      $("#canvas").focus(); // where the shortcuts are
      store.setFinding(this.page.mode(), store.at(name), input.value.trim() || undefined);
    };
    return make("form", { className: "line", onsubmit }, input, make("button", {}, "Set"));
  }

  /** @param {Variable} variable */
  #stateMenu({ name, states, shown }) {
    const options = [
      ["", states.length > 2 ? "the likeliest" : shown[0]],
      ...states.map((state, i) => [state, shown[i]]).slice(states.length > 2 ? 0 : 1),
    ];
    return labelled(
      "About the state",
      menu("About the state", options, this.#state(name) ?? "", (state) => {
        this.#states.set(name, state);
        this.refresh();
      }),
    );
  }

  #tolerance() {
    const { settings } = this.store;
    const set = (/** @type {string} */ text) => {
      settings.risk_tolerance = text.trim() ? Number(text) || -1 : undefined;
      this.page.update();
    };
    return labelled(
      "Risk tolerance",
      textBox("Risk tolerance", settings.risk_tolerance, set, {
        placeholder: "None: only the mean counts",
      }),
    );
  }

  #scenarios() {
    const { store, targets } = this;
    const saved = Object.entries(store.view.scenarios).map(([name, findings]) => {
      const apply = () =>
        store.setFindings(
          Object.entries(findings).map(([name, value]) => ({ mode: "given", name, value })),
        );
      const remove = () => store.edit(() => ({ op: "set_scenario", name, findings: null }));
      return make(
        "div",
        { className: "line" },
        button(name, apply, { className: "link", title: "Set these findings" }),
        button("×", remove, { ariaLabel: `Delete the scenario ${name}` }),
      );
    });
    const input = make("input", {
      name: "Scenario",
      ariaLabel: "Name of a new scenario",
      placeholder: "A name for the findings set now",
      required: true,
    });
    const onsubmit = (/** @type {Event} */ event) => {
      event.preventDefault();
      const name = input.value.trim();
      input.value = "";
      store.edit(() => ({ op: "set_scenario", name }));
    };
    const retarget = (/** @type {string[]} */ names) => {
      this.#targets = names;
      this.refresh();
    };
    const chips = targets.map((name) =>
      button(store.titleOf(name), () => retarget(targets.filter((each) => each !== name)), {
        className: "chip",
      }),
    );
    const others = [...store.variables.values()]
      .filter(({ name }) => !targets.includes(name))
      .map(({ name, title }) => [name, title]);
    return [
      ...saved,
      make("form", { className: "line", onsubmit }, input, make("button", {}, "Keep")),
      make("div", { className: "chips" }, ...chips),
      menu("Compare on", [["", "Compare, and report, on…"], ...others], "", (name) =>
        retarget([...targets, name]),
      ),
    ];
  }

  /** A bar for each state at each step. A click on one sets it as a finding. @param {Variable} variable */
  #overTime({ name, states, shown }) {
    const { store, series } = this;
    const means = series.map(({ mean }) => mean ?? 0);
    const [low, high] = [Math.min(0, ...means), Math.max(0, ...means)];
    const rows = (states.length ? states : [""]).slice(0, 24).map((state, i) => {
      const bars = series.map((belief, step) => {
        const finding = store.findingOn(store.at(name, step));
        const title = `Step ${step}: ${state ? `${shown[i]} ${belief.text?.[i]}` : belief.summary}`;
        const pick = () => {
          store.settings.step = step;
          if (state && this.page.mode() !== "edit")
            store.toggle(this.page.mode(), store.at(name), state);
          else this.page.update();
        };
        const className = `${finding?.mode ?? ""} ${step === store.settings.step ? "now" : ""}`;
        const bar = button("", pick, {
          title,
          ariaLabel: title,
          name: `${state} ${step}`,
          className,
        });
        bar.style.setProperty(
          "--share",
          `${100 * (state ? (belief.p?.[i] ?? 0) : (means[step] - low) / (high - low || 1))}%`,
        );
        return bar;
      });
      return make(
        "div",
        {},
        make("h3", {}, state ? shown[i] : "Mean"),
        make("div", { className: "series" }, ...bars),
      );
    });
    return make(
      "div",
      {},
      ...rows,
      make("p", {}, `Steps 0 to ${series.length - 1}, each given all the findings.`),
    );
  }

  /** @param {string} name */
  #link(name) {
    return button(this.store.titleOf(name), () => this.diagram.visit(this.store.split(name).base), {
      className: "link",
    });
  }

  /** @param {string} text */
  #linkByTitle(text) {
    const found = [...this.store.variables.values()].find(({ title }) => title === text);
    return found ? this.#link(found.name) : text;
  }
}
