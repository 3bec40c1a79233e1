// The model and the findings, with the one history that Undo and Redo walk along.

import { addressOf, asFields, fromAddress } from "./address.js";
import { json } from "./api.js";
import { notify } from "./dom.js";

/** @typedef {{ model: string, findings: Finding[] }} Step */

const MOST_STEPS = 500;

/** It sends the events "model" and "findings". */
export class Store extends EventTarget {
  /** @type {Map<string, Variable>} */
  variables = new Map();
  /** @type {Map<string, string>} */
  #renames = new Map();
  #queue = Promise.resolve();
  refusal = ""; // why the last edit was not taken
  waiting = 0; // edits that are on their way
  /** What every question carries beside the findings. @type {Record<string, number | undefined>} */
  settings = { steps: 10, step: 0 };

  /** @param {Status} status @param {View} view @param {{ steps: Step[], at: number, saved: string, stamp: string }} past */
  constructor(status, view, past) {
    super();
    this.status = status;
    this.view = view;
    this.past = past;
    this.#take(view);
    addEventListener("popstate", () => this.setFindings(fromAddress()));
  }

  /** After a reload it goes on from where the tab was, if the server is still the same. */
  static async open() {
    /** @type {Status} */
    const status = await json("status", {});
    const kept = JSON.parse(sessionStorage.getItem(location.pathname) ?? "null");
    const view =
      kept && (await json("view", { model: kept.steps[kept.at].model }).catch(() => null));
    const findings = fromAddress();
    if (view) {
      const store = new Store(status, view, kept);
      store.setFindings(findings);
      return { store, resumed: true };
    }
    const steps = [...findings, null].map((_, i) => ({
      model: status.saved,
      findings: findings.slice(0, i),
    }));
    const past = { steps, at: findings.length, saved: status.saved, stamp: status.stamp };
    return {
      store: new Store(status, await json("view", { model: status.saved }), past),
      resumed: false,
    };
  }

  get findings() {
    return this.past.steps[this.past.at].findings;
  }

  get question() {
    return { model: this.view.model, ...this.settings, ...asFields(this.findings) };
  }

  /** BIF files without a name all say "unknown". */
  get title() {
    const { title } = this.view;
    return ["", "unknown"].includes(title) ? this.status.file?.split(".")[0] : title;
  }

  get canUndo() {
    return this.past.at > 0;
  }

  get canRedo() {
    return this.past.at < this.past.steps.length - 1;
  }

  get isSaved() {
    return this.view.model === this.past.saved;
  }

  /** A variable's name in a finding: over time, that has its step. @param {string} name */
  at(name, step = this.settings.step) {
    return this.view.is_dynamic && !this.variables.get(name)?.once ? `${name}[${step}]` : name;
  }

  /** The variable that a finding or a parent names, and the step or lag after it. @param {string} name */
  split(name) {
    const base = this.variables.has(name) ? name : name.replace(/\[(t-)?\d+\]$/, "");
    return { variable: this.variables.get(base), base, when: name.slice(base.length) };
  }

  /** @param {string} name */
  titleOf(name) {
    const { variable, base, when } = this.split(name);
    return (variable?.title ?? base) + when;
  }

  /** What a variable is called, after any rename since it was shown. @param {string} name */
  nameNow(name) {
    return this.variables.has(name) ? name : (this.#renames.get(name) ?? name);
  }

  /** @param {string} name */
  findingOn(name) {
    return this.findings.find((each) => each.name === name);
  }

  /** With no value, the finding goes. @param {string} mode @param {string} name @param {unknown} [value] */
  setFinding(mode, name, value) {
    const others = this.findings.filter((each) => each.name !== name);
    this.setFindings(value === undefined ? others : [...others, { mode, name, value }]);
  }

  /** @param {string} mode @param {string} name @param {string} value */
  toggle(mode, name, value) {
    const now = this.findingOn(name);
    this.setFinding(mode, name, now?.mode === mode && now.value === value ? undefined : value);
  }

  /** @param {Finding[]} findings */
  setFindings(findings) {
    if (addressOf(findings) === addressOf(this.findings)) return;
    this.#push(findings);
    this.dispatchEvent(new Event("findings"));
  }

  /**
   * Edits wait their turn, and are made only then, so each starts from the one before.
   * @param {() => Edit | Edit[]} make
   * @returns {Promise<boolean>} whether it was taken
   */
  edit(make) {
    return this.#inTurn(async () => {
      const edits = [make()].flat();
      const view = await json("edit", { ...this.question, since: this.view.model, edits });
      this.#arrive(
        view,
        edits.reduce((findings, edit) => this.#carried(findings, edit), this.findings),
      );
    });
  }

  /** Another version, or the work that a browser kept. @param {{ model: string, changes?: object }} source */
  load(source) {
    return this.#inTurn(async () =>
      this.#arrive(await json("edit", { ...source, since: this.view.model }), this.findings),
    );
  }

  /** Undo is -1, and Redo 1. @param {number} by */
  walk(by) {
    return this.#inTurn(async () => {
      const step = this.past.steps[this.past.at + by];
      if (!step) return;
      const moves = step.model !== this.view.model;
      if (moves) this.#take(await json("view", { model: step.model, since: this.view.model }));
      this.past.at = this.past.steps.indexOf(step);
      this.#remember();
      this.dispatchEvent(new Event(moves ? "model" : "findings"));
    });
  }

  /** Once every edit so far has been made. */
  settled() {
    return this.#queue;
  }

  /** @param {{ saved: string, stamp: string }} file */
  markSaved({ saved, stamp }) {
    Object.assign(this.past, { saved, stamp });
    this.#remember();
  }

  /** @param {() => Promise<void>} work */
  #inTurn(work) {
    this.waiting += 1;
    const done = this.#queue.then(work).then(
      () => {
        this.refusal = "";
        return true;
      },
      (error) => {
        notify((this.refusal = error.message));
        this.dispatchEvent(new Event("refused"));
        return false;
      },
    );
    this.#queue = done.then(() => void (this.waiting -= 1));
    return done;
  }

  /** @param {View} view @param {Finding[]} findings */
  #arrive(view, findings) {
    this.#take(view);
    this.#push(
      findings.filter(({ name, value }) => {
        const { variable, when } = this.split(name);
        if (!variable || Boolean(when) !== (this.at(variable.name) !== variable.name)) return false;
        return (
          typeof value !== "string" || !variable.states.length || variable.states.includes(value)
        );
      }),
    );
    notify((view.notes ?? []).join(" "));
    this.dispatchEvent(new Event("model"));
  }

  /** Findings follow a rename. @param {Finding[]} findings @param {any} edit */
  #carried(findings, edit) {
    if (edit.op === "rename") this.#renames.set(edit.name, edit.new);
    return findings.map((each) => {
      const { base, when } = this.split(each.name);
      if (base !== edit.name) return each;
      if (edit.op === "rename") return { ...each, name: edit.new + when };
      return edit.op === "set_states"
        ? { ...each, value: edit.states[edit.were.indexOf(each.value)] ?? each.value }
        : each;
    });
  }

  /** The server leaves out the variables that are as they were. @param {View} view */
  #take(view) {
    const known = new Map([
      ...this.variables,
      ...view.nodes.map((each) => /** @type {const} */ ([each.name, each])),
    ]);
    this.variables = new Map(
      view.names.map((name) => [name, /** @type {Variable} */ (known.get(name))]),
    );
    this.view = view;
  }

  /** @param {Finding[]} findings */
  #push(findings) {
    const { steps, at } = this.past;
    this.past.steps = [...steps.slice(0, at + 1), { model: this.view.model, findings }].slice(
      -MOST_STEPS,
    );
    this.past.at = this.past.steps.length - 1;
    this.#remember();
  }

  #remember() {
    sessionStorage.setItem(location.pathname, JSON.stringify(this.past));
    const hash = addressOf(this.findings);
    if (hash !== addressOf(fromAddress())) history.pushState(null, "", hash || location.pathname);
  }
}
