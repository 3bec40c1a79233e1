import io
import sys
from functools import partial
from itertools import combinations
from xml.etree import ElementTree

import numpy as np
import pytest
import resvg_py
from matplotlib.image import imread
from pygraphviz import AGraph

import metabn as mb
from metabn.examples import EXAMPLES
from metabn.reporting import percent
from metabn.view.notebook import bundle
from metabn.view.pictures import svg as rendering

CALLS = {"JohnCalls": "yes", "MaryCalls": "yes"}


def parts(element, role):
    return [each for each in element.iter() if role in each.get("class", "").split()]


def texts(element):
    return [each.text for each in element.iterfind(".//{*}text") if each.text]


def cards(picture):
    root = ElementTree.fromstring(picture.svg)
    return {each.find("{*}title").text: each for each in parts(root, "node")}


def words(picture):
    return " ".join(texts(ElementTree.fromstring(picture.svg)))


def box(card):
    return [float(card.find("{*}rect").get(key)) for key in ("x", "y", "width", "height")]


def overlap(a, b):
    return all(a[i] < b[i] + b[i + 2] and b[i] < a[i] + a[i + 2] for i in (0, 1))


def test_bars_show_the_posterior_and_evidence_is_marked():
    drawn = cards(mb.draw(mb.example("burglary"), CALLS))
    assert texts(drawn["Burglary"]) == ["Burglary", "yes", "+28.3", "28.4%", "no", "-28.3", "71.6%"]
    bar, track = (float(parts(drawn["Burglary"], r)[0].get("width")) for r in ("bar", "track"))
    assert bar / track == pytest.approx(0.2842, abs=1e-3)
    assert [name for name, card in drawn.items() if "given" in texts(card)] == list(CALLS)


def test_forcing_tells_nothing_about_causes():
    drawn = cards(mb.draw(mb.example("sprinkler"), do={"Sprinkler": "yes"}))
    assert "forced" in texts(drawn["Sprinkler"])
    assert texts(drawn["Cloudy"]).count("50.0%") == 2


@pytest.mark.parametrize(
    ("p", "text"), [(0, "0%"), (1e-300, "1.00e-298%"), (0.99999, "99.9990%"), (1, "100%")]
)
def test_only_certainty_looks_certain(p, text):
    assert percent(p) == text


def test_a_density_peaks_at_its_mean_and_sampling_is_owned_up_to():
    net = mb.example("harvest")
    exact = mb.draw(net, {"Cost": 6})
    heights = [
        float(p.split(",")[1])
        for p in parts(cards(exact)["Harvest"], "curve")[0].get("points").split()
    ]
    low, high = (float(parts(cards(exact)["Harvest"], end)[0].text) for end in ("low", "high"))
    peak = low + (high - low) * (np.argmin(heights) - 0.5) / (len(heights) - 2)
    assert peak == pytest.approx(net.query("Harvest", {"Cost": 6}).mean, abs=0.3)
    assert "Sampled" not in words(exact)
    sampled = mb.draw(net, {"Buys": "yes"}, samples=2000, seed=1)
    assert "Sampled" in words(sampled)
    assert "Sampled" in sampled.dot
    assert all("±" in " ".join(texts(cards(sampled)[name])) for name in ("Subsidy", "Cost"))


def test_levels_are_stacked_and_candidates_have_beliefs(stacked):
    drawn = cards(mb.draw(stacked, {"Top": "p0"}))
    top, middle, side, low, pair = (box(drawn[n]) for n in ("Top", "Middle", "Side", "Low", "Pair"))
    for upper, lower in [(top, middle), (top, side), (middle, low), (side, low), (side, pair)]:
        assert upper[1] + upper[3] < lower[1]
    assert texts(parts(drawn["Low"], "candidates")[0]) == ["p0", "70.0%", "p1", "30.0%"]
    assert texts(parts(drawn["Pair"], "candidates")[0])[:4] == [
        "p0, p0",
        "17.5%",
        "p0, p1",
        "52.5%",
    ]


def test_a_diagram_follows_its_best_policy():
    picture = mb.draw(mb.example("wildcatter"))
    drawn = cards(picture)
    assert "expected utility is 22.5" in words(picture)
    assert texts(drawn["Cost"]) == ["Cost", "expected -10"]
    assert parts(drawn["Cost"], "outline")[0].tag.endswith("polygon")
    corners = {name: parts(drawn[name], "outline")[0].get("rx") for name in ("Drill", "Oil")}
    assert corners == {"Drill": None, "Oil": "10"}


def test_a_decision_that_cannot_be_solved_stays_open():
    picture = mb.draw(mb.Network({"Go": mb.Decision(["yes", "no"])}))
    assert texts(cards(picture)["Go"]) == ["Go", "yes", "?", "no", "?"]
    assert "add or finish a utility" in words(picture)


@pytest.mark.parametrize("apart", [0, 40, 400])
def test_saved_positions_are_kept_and_spread(apart):
    names = ["Cloudy", "WetGrass", "Rain", "Sprinkler"]
    labels = {n: mb.Label(n.upper(), position=(apart * i, 0)) for i, n in enumerate(names)}
    drawn = cards(mb.draw(mb.Network(mb.example("sprinkler"), labels=labels)))
    boxes = [box(drawn[name]) for name in names]
    assert texts(drawn["Rain"])[0] == "RAIN"
    assert not any(overlap(*pair) for pair in combinations(boxes, 2))
    if apart:
        assert boxes == sorted(boxes)
        assert len({y for _, y, _, _ in boxes}) == 1


def test_a_large_network_has_no_overlaps():
    rows = [[0.9, 0.1], [0.2, 0.8]]
    tree = {v: mb.Table(rows, states=["a", "b"], parents=[(v - 1) // 3]) for v in range(1, 320)}
    drawn = cards(mb.draw(mb.Network({0: mb.Table({"a": 0.5, "b": 0.5}), **tree})))
    assert not any(overlap(*pair) for pair in combinations(map(box, drawn.values()), 2))


def test_paths_are_open_or_blocked():
    net = mb.example("burglary")
    blocked = mb.draw(net, between=("Burglary", "Earthquake"))
    assert "are d-separated" in words(blocked)
    assert texts(cards(blocked)["Alarm"]) == ["Alarm", "blocks"]
    opened = mb.draw(net.graph, "JohnCalls", between=("Burglary", "Earthquake"))
    assert "are not d-separated given JohnCalls" in words(opened)
    arcs = parts(ElementTree.fromstring(opened.svg), "arc")
    assert [arc[0].get("stroke-width") for arc in arcs] == ["3", "3", "1.2", "1.2"]


def test_a_tornado_puts_the_widest_bar_first():
    found = mb.sensitivity(mb.example("burglary"), "Burglary", CALLS)
    picture = mb.draw(found)
    rows = [texts(g)[1:] for g in ElementTree.fromstring(picture.svg).iterfind("{*}g")]
    swings = [float(high) - float(low) for low, high in rows]
    assert swings == sorted(swings, reverse=True)
    assert swings[0] == pytest.approx(max(r["high"] - r["low"] for r in found), abs=2e-4)
    with pytest.raises(mb.FormatError, match="no DOT"):
        _ = picture.dot


def test_names_stay_text(awkward):
    picture = mb.draw(awkward, {"<script>": "a&amp;b=c#\\N"})
    names = {"<script>", 'a"b\\n', "x.y\\", *awkward.states("<script>")}
    from_dot = AGraph(string=picture.dot).draw(format="svg", prog="dot")
    for svg in (picture.svg, from_dot):
        root = ElementTree.fromstring(svg)
        assert names <= {text.strip() for text in texts(root)}
        assert root.find(".//{*}script") is None
    assert picture.png.startswith(b"\x89PNG")


@pytest.mark.parametrize("name", EXAMPLES)
def test_every_example_is_valid_dot(name):
    net = mb.example(name)
    graph = AGraph(string=mb.draw(net, samples=1000).dot)
    seen = [arc for arc in graph.edges() if arc.attr["style"] != "invis"]
    assert {tuple(net.variables[int(end[1:])] for end in arc) for arc in seen} == set(
        net.graph.arcs
    )
    assert b"%" in graph.draw(format="svg", prog="dot")


def test_the_png_has_the_bars_and_text_where_the_svg_does():
    picture = mb.draw(mb.example("burglary"), theme="dark")
    pixels = imread(io.BytesIO(picture.png))[..., :3]
    left, top, *_ = map(float, ElementTree.fromstring(picture.svg).get("viewBox").split())
    bar = parts(cards(picture)["MaryCalls"], "bar")[1]
    x, y = (round(2 * (float(bar.get(key)) - start)) for key, start in (("x", left), ("y", top)))
    assert "#" + bytes((pixels[y + 18, x + 120] * 255).round().astype("u1")).hex() == bar.get(
        "fill"
    )
    assert pixels[y + 6 : y + 30, x + 6 : x + 36].min(axis=2).max() > 0.8


def test_the_command_writes_files_and_explains_mistakes(cli, tmp_path):
    assert cli("draw", "asia", "-o", tmp_path / "a.svg", "-g", "dysp=yes")[0] == 0
    assert "Given dysp = yes." in (tmp_path / "a.svg").read_text()
    for arguments, message in [
        (["-o", tmp_path / "a.gif"], ".svg, .png or .dot"),
        (["-o", tmp_path / "none" / "a.svg"], "Cannot write"),
        (["-o", tmp_path / "b.svg", "-g", "either=no", "-g", "tub=yes"], "impossible"),
        (["-o", tmp_path / "b.svg", "--bare", "-g", "tub=yes"], "findings"),
    ]:
        code, _, err = cli("draw", "asia", *arguments)
        assert (code, message in err) == (2, True), err
    assert [path.name for path in tmp_path.iterdir()] == ["a.svg"]


def test_a_missing_extra_says_how_to_get_it(monkeypatch, cli, tmp_path):
    monkeypatch.setitem(sys.modules, "pygraphviz", None)
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    assert 'pip install ".[draw]"' in cli("draw", "asia", "-o", tmp_path / "a.png")[2]
    assert "pip install pygraphviz uvicorn" in cli("explore", "asia")[2]
    assert cli("draw", "asia", "-o", tmp_path / "a.dot")[0] == 0
    assert "<td>Burglary, Earthquake</td>" in bundle(mb.example("burglary"))["text/html"]


def test_notebook_displays(awkward):
    def bundle(thing):
        return thing._repr_mimebundle_(include=None)

    assert "25.0%" in bundle(awkward)["image/svg+xml"]
    assert "<ellipse" in bundle(awkward.graph)["image/svg+xml"]
    for thing in (awkward.marginals(), awkward.query(["<script>", "__proto__"])):
        assert "&lt;script&gt;" in bundle(thing)["text/html"]
    assert "<script>" not in bundle(mb.next_test(awkward, "__proto__"))["text/html"]
    sampled = awkward.query("__proto__", method="weighting", samples=1000, seed=0)
    assert "(sampled" in bundle(sampled)["text/html"]
    best = mb.solve(mb.example("wildcatter"))
    assert "Expected utility: 22.5" in bundle(best)["text/html"]
    assert "<table" in bundle(best.policy["Drill"])["text/html"]
    fitted = mb.fit(awkward.graph, awkward.sample(50, seed=0))
    assert "&lt;script&gt;" in bundle(fitted.report)["text/html"]


def test_a_notebook_shows_curves_and_tornadoes():
    cost = mb.example("harvest").query("Cost")
    assert "mean 6.9" in cost._repr_mimebundle_()["text/html"]
    ranking = mb.sensitivity(mb.example("asia"), "lung")
    assert "P(smoke=yes)" in ranking._repr_mimebundle_()["image/svg+xml"]


def test_no_png_without_its_text(monkeypatch):
    monkeypatch.setattr(
        rendering, "svg_to_bytes", partial(resvg_py.svg_to_bytes, skip_system_fonts=True)
    )
    monkeypatch.setattr(rendering, "_has_font", rendering._has_font.__wrapped__)
    with pytest.raises(mb.Error, match="needs one of the fonts"):
        _ = mb.draw(mb.example("asia")).png
