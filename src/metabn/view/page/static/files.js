// Saving, downloads, and the unsaved work that the browser keeps.

import { json, request } from "./api.js";
import { $, isTyping, make, notify } from "./dom.js";

/** @import { Store } from "./store.js" */

export class Files {
  #own = `${Date.now()}-${crypto.randomUUID()}`;

  /** @param {Store} store */
  constructor(store) {
    this.store = store;
    this.prefix = `metabn/${store.status.key}/`;
    // A tab holds its lock for as long as it is open, so no other takes its work for abandoned.
    navigator.locks.request(this.prefix + this.#own, () => new Promise(() => {}));
    store.addEventListener("model", () => this.keep());
    addEventListener("beforeunload", (event) => {
      if (store.waiting || isTyping(document.activeElement)) event.preventDefault();
    });
    addEventListener("focus", () => this.#check().catch(() => {}));
  }

  /** @param {boolean} resumed whether this tab has its work already, as after a reload */
  async recover(resumed) {
    const { store } = this;
    const before = sessionStorage.getItem(this.prefix);
    sessionStorage.setItem(this.prefix, this.prefix + this.#own);
    const held = (await navigator.locks.query()).held?.map(({ name }) => name) ?? [];
    const left = Object.keys(localStorage).filter(
      (key) => key.startsWith(this.prefix) && !held.includes(key),
    );
    const key = resumed ? before : left.toSorted().at(-1);
    if (key && !resumed) {
      const { changes, stamp } = JSON.parse(localStorage[key]);
      if (!(await store.load({ model: store.view.model, changes }))) {
        return notify("Unsaved work from before does not fit this model.", [
          "Discard it",
          () => localStorage.removeItem(key),
        ]);
      }
      const since =
        stamp === store.past.stamp ? "" : " The file has changed since, so check the result.";
      notify(`Your unsaved work is back.${since}`, ["Discard it", () => store.walk(-1)]);
    }
    this.keep();
    if (key && left.includes(key)) localStorage.removeItem(key);
    if (resumed) await this.#check();
  }

  keep() {
    const { view, isSaved } = this.store;
    const key = this.prefix + this.#own;
    $("#save").classList.toggle("due", !isSaved);
    $("#save").textContent = isSaved && this.store.past.stamp ? "Saved" : "Save";
    try {
      if (isSaved || !view.changes) localStorage.removeItem(key);
      else localStorage.setItem(key, JSON.stringify({ changes: view.changes, stamp: view.stamp }));
    } catch {
      notify("These changes are too large for the browser to keep. Save them soon.");
    }
  }

  /** @param {{ stamp?: string, anyway?: boolean }} options @returns {Promise<void>} */
  async save(options = {}) {
    const { store } = this;
    await store.settled();
    const { refusal } = store;
    store.refusal = "";
    if (refusal && !$("#notice").hidden) {
      const problem = `Nothing was saved yet, as the last change was refused. ${refusal}`;
      return notify(problem, ["Save without it", () => this.save(options)]);
    }
    try {
      store.markSaved(
        await json("save", { model: store.view.model, stamp: store.past.stamp, ...options }),
      );
      this.keep();
      const handed =
        "The program that opened this page now has the model. For a file, use Download.";
      notify(store.status.file ? "" : handed);
    } catch (/** @type {any} */ error) {
      /** @type {Action} */
      const copy = ["Download as TOML", () => this.download("download", "toml")];
      if (error.name === "Conflict") {
        const now = await json("status", {});
        const overwrite = () => this.save({ ...options, stamp: now.on_disk });
        notify(
          `${error.message} Nothing was saved.`,
          ["Replace it with mine", overwrite],
          ["Load it", () => this.#adopt(now)],
          copy,
        );
      } else if (error.name === "Doubt") {
        notify(
          `Nothing was saved yet. ${error.message}`,
          ["Save anyway", () => this.save({ ...options, anyway: true })],
          copy,
        );
      } else notify(`Nothing was saved. ${error.message}`, copy);
    }
  }

  /** @param {string} kind @param {string} format @param {object} more */
  async download(kind, format, more = {}) {
    const { store } = this;
    await store.settled();
    notify(kind === "report" ? "Writing the report…" : "");
    try {
      const response = await request(kind, { ...store.question, format, ...more });
      const href = URL.createObjectURL(await response.blob());
      const name = store.status.file?.split(".")[0] || store.view.title || "model";
      make("a", { href, download: `${name}.${format}` }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60_000);
      notify(JSON.parse(response.headers.get("Metabn-Notes") ?? "[]").join(" "));
    } catch (/** @type {any} */ error) {
      notify(error.message);
    }
  }

  async #check() {
    const { store } = this;
    /** @type {Status} */
    const now = await json("status", {});
    if (now.stamp === store.past.stamp) return now.notes.length && notify(now.notes.join(" "));
    const changed = `${now.file ?? "The model"} has changed on disk, or in another tab.`;
    if (!store.isSaved) return notify(changed, ["Load it", () => this.#adopt(now)]);
    await this.#adopt(now);
    notify(`${changed} This is the new version.`);
  }

  /** Undo still leads back to this tab's own. @param {Status} now */
  async #adopt(now) {
    if (await this.store.load({ model: now.saved })) this.store.markSaved(now);
    this.keep();
  }
}
