// The findings as they stand in the address: #given.Name=state&do.Other=state.

/** @returns {Finding[]} */
export function fromAddress() {
  return [...new URLSearchParams(location.hash.slice(1))].map(([key, text]) => {
    const [mode, ...rest] = key.split(".");
    const name = rest.join(".");
    try {
      return mode === "json"
        ? { mode: "given", name, value: JSON.parse(text) }
        : { mode, name, value: text };
    } catch {
      return { mode: "given", name, value: text }; // for the server to refuse
    }
  });
}

/** @param {Finding[]} findings */
export function addressOf(findings) {
  const pairs = findings.map(({ mode, name, value }) =>
    typeof value === "string"
      ? [`${mode}.${name}`, value]
      : [`json.${name}`, JSON.stringify(value)],
  );
  return pairs.length ? `#${new URLSearchParams(pairs)}` : "";
}

/** As a request has them. The server refuses any that make no sense.
 * @param {Finding[]} findings */
export function asFields(findings) {
  const names = findings.map(({ name }) => name);
  const twice = names.find((name, i) => names.indexOf(name) < i);
  if (twice) throw new Error(`The address sets ${twice} twice.`);
  const byMode = [...Map.groupBy(findings, ({ mode }) => mode)];
  return Object.fromEntries(
    byMode.map(([mode, own]) => [mode, Object.fromEntries(own.map((f) => [f.name, f.value]))]),
  );
}
