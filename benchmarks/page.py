"""The page and pictures (ms)"""

import shutil
from statistics import median

import numpy as np

import metabn as mb
from benchmarks import standard
from benchmarks.harness import best_of, header, ms, row

TIMES = 20

# It measures from an act until the frame that shows its new beliefs has been drawn.
TIMED = """async ([selector, act, text]) => {
  const [canvas, element] = ["#canvas", selector].map((each) => document.querySelector(each));
  const answered = new Promise((done) => new MutationObserver(() => canvas.ariaBusy === "false"
    && done()).observe(canvas, { attributes: true }));
  const start = performance.now();
  if (act === "click") element.dispatchEvent(new MouseEvent("click", { bubbles: true }));
  else {
    element.value = text;
    element.dispatchEvent(new Event(act));
    element.dispatchEvent(new KeyboardEvent("keydown", { key: "Enter" }));
  }
  await answered;
  await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  const refusal = document.querySelector("#alerts > :not([hidden])");
  if (refusal) throw new Error(refusal.textContent);
  return (performance.now() - start) / 1000;
}"""


def run(options):
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium")):
        print("There is no chromium on the path.")
        return
    rng, names = np.random.default_rng(options.seed), standard.chosen(options, ["alarm", "munin"])
    header("Act", *[f"{name}: median, worst" for name in names])
    nets = [standard.load(name) for name in names]
    explorers = [mb.explore(net, browser=False, wait=False) for net in nets]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])
        for act in ACTS:
            waits = [acting(browser, *each, rng, act) for each in zip(explorers, nets, strict=True)]
            row(act, *[f"{ms(median(each))}, {ms(max(each))}" for each in waits])
    for kind in ("svg", "png"):
        row(f"`draw`, as {kind.upper()}", *[ms(best_of(2, picture, net, kind)) for net in nets])


def picture(net, kind):
    return getattr(mb.draw(net), kind)


def click(net, name, world, rng):
    place = 1 + net.states(name).index(world[name])
    return f'[data-name="{name}"] .states .row:nth-child({place})', "click", ""


def type_number(net, name, world, rng):
    """In a row of two, so that the row still adds up."""
    return "#dock .editor", "input", f"{rng.uniform(0.1, 0.9):.3f}"


def add_arc(net, name, world, rng):
    near = [p for each in net[name].parents for p in net[each].parents]
    return "[name='Add a parent']", "change", next(p for p in near if p not in net[name].parents)


def can_gain_an_arc(net, name):
    return any({*net[each].parents} - {*net[name].parents} for each in net[name].parents)


# Each act: the mode, what is done, and to which variables.
ACTS = {
    "a finding": ("Observe", click, lambda net, name: True),
    "a finding, with all in sight": ("Observe", click, lambda net, name: True),
    "an intervention": ("Intervene", click, lambda net, name: True),
    "a number in a table": ("Edit", type_number, lambda net, name: len(net.states(name)) == 2),
    "a new arc": ("Edit", add_arc, can_gain_an_arc),
}


def acting(browser, explorer, net, rng, act):
    """The seconds that each takes. Findings pile up, from one possible world; edits have two."""
    (world,), waits, (mode, work, suits) = standard.worlds(net, 1, rng), [], ACTS[act]
    names = rng.permutation([name for name in net if suits(net, name)])[:TIMES].tolist()
    given = [f"given.{name}={world[name]}" for name in net.graph.order[-2:] if mode == "Edit"]
    with browser.new_page(viewport={"width": 1400, "height": 850}) as page:
        page.goto(f"{explorer.url}#{'&'.join(given)}")
        page.wait_for_selector("#canvas[aria-busy=false]")
        page.get_by_text(mode, exact=True).click()
        for name in names:
            page.fill("#search", name)
            page.keyboard.press("Enter")
            if "all in sight" in act:
                page.click("#fit")
            page.wait_for_timeout(600 if mode == "Edit" else 150)
            waits.append(page.evaluate(TIMED, work(net, name, world, rng)))
            page.wait_for_timeout(400 if mode == "Edit" else 0)
    return waits
