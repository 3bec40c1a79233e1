from contextlib import ExitStack

import pytest
from playwright.sync_api import sync_playwright

import metabn as mb
from browsing import CHROMIUM
from metabn.examples.textbook import chance


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-quic"]
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=flags)


@pytest.fixture
def visit(browser):
    """Open a model's page. Script errors, dialogs and requests to elsewhere fail the test."""
    faults = []
    with ExitStack() as stack:

        def open_page(net, address="", context=None, **device):
            net = mb.example(net) if isinstance(net, str) else net
            explorer = stack.enter_context(mb.explore(net, browser=False, wait=False))
            context = context or stack.enter_context(browser.new_context(**device))
            context.grant_permissions(["clipboard-read", "clipboard-write"])
            page = context.new_page()
            page.explorer, url = explorer, explorer.url
            page.set_default_timeout(15_000)
            page.on("pageerror", lambda error: faults.append(error))
            page.on("dialog", lambda dialog: faults.append(dialog))
            page.on("request", lambda request: url in request.url or faults.append(request))
            page.goto(url + address)
            page.wait_for_selector("#canvas[aria-busy=false]")
            return page

        yield open_page
    assert not faults


@pytest.fixture
def awkward():
    """Names that mean something to HTML, XML, DOT, addresses or JavaScript."""
    states = ("<img src=x onerror=alert(1)>", "a&amp;b=c#\\N")
    return mb.Network(
        {
            "<script>": chance(0.25, states=states),
            'a"b\n': chance([0.9, 0.2], "<script>"),
            "__proto__": chance([0.9, 0.2], 'a"b\n'),
            "x.y\\": mb.Gaussian(0, 1),
        },
        title="</title><b>",
    )


@pytest.fixture
def stacked():
    def variants(*chances):
        return {f"p{i}": chance(p, states=("p0", "p1")) for i, p in enumerate(chances)}

    both = {(a, b): chance(0.5) for a in ("p0", "p1") for b in ("p0", "p1")}
    return mb.Metanetwork(
        {
            "Low": mb.Switch("Middle", variants(0.9, 0.2)),
            "Pair": mb.Switch(["Middle", "Side"], both),
        },
        {"Middle": mb.Switch("Top", variants(0.7, 0.1)), "Side": chance(0.25, states=("p0", "p1"))},
        {"Top": chance(0.5, states=("p0", "p1"))},
    )
