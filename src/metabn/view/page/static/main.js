// Wires the parts of the page together.

import { json, latest } from "./api.js";
import { Diagram } from "./diagram.js";
import { Dock } from "./dock.js";
import { $, afterPaint, button, notify, rebuild } from "./dom.js";
import { Drawing } from "./drawing.js";
import { Files } from "./files.js";
import { listenForKeys, speak } from "./keyboard.js";
import { Panel } from "./panel.js";
import { listenForSearch } from "./search.js";
import { Store } from "./store.js";

const { store, resumed } = await Store.open();
const diagram = new Diagram($("#canvas"), store);
store.addEventListener("model", () => diagram.update()); // first, as all else looks at its cards
const drawing = new Drawing(diagram, store);
const dock = new Dock(diagram, store);
const files = new Files(store);
const panel = new Panel(diagram, store, { mode, update, showNumbers: () => dock.open() });
const askBeliefs = latest($("#canvas"), showBeliefs, (error) => showBeliefs(undefined, error));

function mode() {
  return /** @type {string} */ ($("#mode :checked").value);
}

/** @param {string} value */
function setMode(value) {
  $(`#mode [value=${value}]`).checked = true;
  sessionStorage.mode = document.body.dataset.mode = value;
  drawing.on = value === "edit";
  if (drawing.on) panel.tab = "node";
  dock.wanted ||= drawing.on;
  dock.refresh();
  panel.refresh();
}

/** What a click or Enter does to the selected variable, or to its state under the cursor. */
function pick() {
  const variable = diagram.selected?.variable;
  if (!variable) return;
  const state = variable.states[diagram.row];
  if (state !== undefined && !drawing.on) {
    // A choice is already an act, so it is the same in either mode.
    return store.toggle(
      variable.kind === "decision" ? "given" : mode(),
      store.at(variable.name),
      state,
    );
  }
  if (drawing.on || panel.tab === "node") dock.open();
  else diagram.visit(variable.name);
  if (!drawing.on && variable.kind === "continuous") $("#subject form input")?.select();
}

function update(hasty = false) {
  const { view, settings, findings } = store;
  rebuild($("#findings"), findings.map(chip));
  $("#undo").disabled = !store.canUndo;
  $("#redo").disabled = !store.canRedo;
  $("#clear").disabled = !findings.length;
  $("#ranges").hidden = !view.has_cases;
  $("#time").hidden = !view.is_dynamic;
  $("#empty").hidden = view.names.length > 0;
  Object.assign($("#step"), { max: Number(settings.steps) - 1, value: settings.step });
  $("#time output").value = settings.step;
  document.title = $("#title").textContent = store.title || "metabn";
  askBeliefs(async () =>
    json("beliefs", { ...store.question, hasty, target: diagram.name ?? undefined }),
  );
}

/** @param {Finding} finding */
function chip({ mode, name, value }) {
  const { variable } = store.split(name);
  const words =
    variable?.shown[variable.states.indexOf(`${value}`)] ??
    (typeof value === "object" ? JSON.stringify(value) : value);
  const text = `${mode === "do" ? "force " : ""}${store.titleOf(name)} = ${words}`;
  return button(text, () => store.setFinding(mode, name), {
    className: `chip ${mode === "do" ? "do" : "given"}`,
    ariaLabel: `Remove ${text}`,
  });
}

/** @param {Beliefs} [answer] @param {Error} [error] */
function showBeliefs(answer, error) {
  if (answer && answer.model !== store.view.model) return;
  diagram.show(answer);
  const problem = error?.message ?? store.view.problem;
  $("#problem").hidden = !problem;
  $("#problem p").textContent = problem;
  const open = [...store.variables.values()].filter((each) => each.problem).length;
  const unfinished = open
    ? `${open} unfinished: what depends on ${open > 1 ? "them" : "it"} shows ?.`
    : "";
  const legend = store.findings.length ? "Ticks and dashed curves show the prior." : "";
  const words =
    answer && store.view.names.length
      ? [unfinished, answer.exact ? "Exact." : "", ...answer.notes, legend]
      : [];
  $("#status").textContent = words.join(" ").trim();
  $("#status").classList.toggle("sampled", answer?.exact === false);
  speak(diagram);
  panel.series = answer?.series ?? [];
  // The beliefs are painted first, and only then is the server asked for more.
  afterPaint(() => (answer?.priors === null ? update() : panel.refresh()));
}

function theme() {
  const preferred = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  return document.documentElement.style.colorScheme || preferred;
}

/** @param {string} format */
function download(format) {
  $("#downloads").hidePopover();
  if (!["svg", "png"].includes(format)) return files.download("download", format);
  return files.download("picture", format, { theme: theme(), frame: diagram.viewport.content });
}

/** @param {Record<string, number | undefined>} change */
function set(change) {
  const { steps = 1, step = 0 } = Object.assign(store.settings, change);
  store.settings.step = Math.min(step, steps - 1);
  update();
}

/** @type {Record<string, (event: any) => unknown>} */
const clicks = {
  "#canvas": (event) => {
    const card = diagram.cardAt(event.target);
    if (card) {
      diagram.select(
        card.variable.name,
        drawing.on ? -1 : card.rows.indexOf(event.target.closest(".row")),
      );
      pick();
    } else if (event.target.closest("svg") && !event.target.closest("#handle")) {
      diagram.select(null, -1, drawing.on ? drawing.arcNear(event) : undefined);
    }
  },
  "#undo": () => store.walk(-1),
  "#redo": () => store.walk(1),
  "#problem button": () => store.walk(-1),
  "#clear": () => store.setFindings([]),
  "#zoom-in": () => diagram.viewport.zoom(1.4),
  "#zoom-out": () => diagram.viewport.zoom(1 / 1.4),
  "#fit": () => diagram.viewport.fit(),
  "#save": () => files.save(),
  "#report": () => files.download("report", "html", { targets: panel.targets }),
  "#downloads": ({ target }) => target.value && download(target.value),
  "#tools": ({ target }) => target.value && drawing.add(target.value),
  "#delete": () => drawing.remove(),
  "#arrange": () => store.edit(() => ({ op: "arrange" })).then(() => diagram.viewport.fit()),
  "#theme": () =>
    (localStorage.theme = document.documentElement.style.colorScheme =
      theme() === "dark" ? "light" : "dark"),
};
for (const [selector, action] of Object.entries(clicks))
  $(selector).addEventListener("click", action);
$("#mode").onchange = () => setMode(mode());
$("#ranges input").onchange = () =>
  set({ interval: $("#ranges input").checked ? 0.95 : undefined });
$("#step").oninput = () => set({ step: $("#step").valueAsNumber });
$("#steps").onchange = () => set({ steps: $("#steps").valueAsNumber || 10 });
store.addEventListener("findings", () => update());
store.addEventListener("model", () => {
  update(true);
  panel.redraw();
  dock.refresh();
});
store.addEventListener("refused", () => {
  panel.redraw();
  dock.refresh();
});
diagram.addEventListener("select", () => {
  $("#delete").disabled = !diagram.selected && !diagram.arc;
  dock.refresh();
  panel.refresh();
  if (store.view.is_dynamic) update();
});
listenForKeys(diagram, drawing, { pick, setMode, save: () => files.save() });
listenForSearch(diagram);
document.documentElement.style.colorScheme = localStorage.theme ?? "";
const unfinished = !store.view.names.length || store.view.nodes.some(({ problem }) => problem);
setMode(sessionStorage.mode ?? (unfinished ? "edit" : "given"));
$("#canvas").focus({ focusVisible: false });
notify(store.status.notes.join(" "));
await files.recover(resumed);
if (!resumed && !store.isSaved)
  diagram.viewport.open(store.variables.get(store.view.names[0])?.box);
update();
