// The server's JSON interface.

/** @type {(name: string, body: object) => Promise<Response>} */
export async function request(name, body) {
  const response = await fetch(`api/${name}`, { method: "POST", body: JSON.stringify(body) }).catch(
    () => {
      throw new Error(
        "The server does not answer. Your work is kept: start metabn on the same model again.",
      );
    },
  );
  if (response.ok) return response;
  if (response.status === 403) {
    throw new Error(
      "metabn was started again. Close this tab, and open the address that it printed.",
    );
  }
  const problem = await response.json().catch(() => ({}));
  throw Object.assign(new Error(problem.message ?? "The server failed; its terminal says why."), {
    name: problem.error,
  });
}

/** @type {(name: string, body: object) => Promise<any>} */
export const json = async (name, body) => (await request(name, body)).json();

/**
 * Asks one question at a time, and shows only the answer to the newest. Questions that were
 * overtaken while they waited are never sent, so quick clicks do not pile up work.
 * @template Answer
 * @param {HTMLElement} busy
 * @param {(answer: Answer) => void} show
 * @param {(error: Error) => void} fail
 */
export function latest(busy, show, fail) {
  /** @type {() => Promise<Answer>} */
  let newest;
  let running = false;
  return async (/** @type {() => Promise<Answer>} */ ask) => {
    newest = ask;
    if (running) return;
    running = true;
    busy.ariaBusy = "true";
    const slow = setTimeout(() => busy.classList.add("slow"), 400);
    let asked;
    let outcome;
    do {
      asked = newest;
      [outcome] = await Promise.allSettled([asked()]);
    } while (asked !== newest);
    running = false;
    clearTimeout(slow);
    busy.classList.remove("slow");
    busy.ariaBusy = "false";
    if (outcome.status === "fulfilled") show(outcome.value);
    else fail(outcome.reason);
  };
}
