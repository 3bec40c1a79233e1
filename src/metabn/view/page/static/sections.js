// The server's tables and sentences, as elements.

import { make, written } from "./dom.js";

/** @param {Section} section @param {(text: string) => Node | string} linked */
export function sectionOf({ title, columns, rows, more }, linked) {
  if (!rows.length) return make("p", {}, title);
  const names = columns.length ? columns : rows[0].map(() => "");
  const looks = names.map((_, i) => (rows.every((row) => isFigure(row[i])) ? "number" : ""));
  const body = rows.map((row) => {
    const cells = row.map((value, i) => {
      const text = typeof value === "number" ? written(value) : `${value ?? ""}`;
      const cell = make(
        "td",
        { className: looks[i] },
        ["Variable", "Observe"].includes(names[i]) ? linked(text) : text,
      );
      cell.dataset.label = names[i];
      return cell;
    });
    return make("tr", {}, ...cells);
  });
  const head =
    columns.length > 0 &&
    make(
      "thead",
      {},
      make("tr", {}, ...names.map((name, i) => make("th", { className: looks[i] }, name))),
    );
  return make(
    "section",
    {},
    Boolean(title) && make("h3", {}, title),
    make("table", {}, head, make("tbody", {}, ...body)),
    more > 0 && make("p", {}, `And ${more.toLocaleString("en")} more rows.`),
  );
}

/** A table that is too wide becomes a list of records, so that no figure is cut. @param {HTMLElement} container */
export function fitTables(container) {
  const tables = [...container.querySelectorAll("table")];
  for (const table of tables) table.classList.remove("stacked");
  for (const table of tables.filter((each) => each.offsetWidth > container.clientWidth + 1))
    table.classList.add("stacked");
}

/** @param {unknown} value */
const isFigure = (value) => /^[-+<>]?\d[\d.,e+%± -]*( to [\d.,e+-]+)?$/.test(`${value}`);
