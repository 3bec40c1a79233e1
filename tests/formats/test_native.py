import json
import tomllib
from contextlib import suppress
from importlib.resources import files
from pathlib import Path

import jsonschema
import pytest
from hypothesis import given, settings, strategies as st

import metabn as mb
from metabn.examples import EXAMPLES
from metabn.formats.native import json as as_json, toml as as_toml
from metabn.model.registry import families
from oracle import close
from randomness import random_gate, random_hybrid, random_metanetwork, random_table, rngs

SCHEMA = json.loads(files("metabn.formats.native").joinpath("schema.json").read_text())
VALIDATOR = jsonschema.Draft202012Validator(SCHEMA)
SAVED = Path(__file__).with_name("saved")


def assert_round_trip(net):
    for module in (as_json, as_toml):
        text = module.write(net)
        back = module.read(text)
        assert (type(back), list(back.items())) == (type(net), list(net.items()))
        assert (back.title, back.note, back.labels) == (net.title, net.note, net.labels)
        assert getattr(back, "levels", None) == getattr(net, "levels", None)
        assert module.write(back) == text


@pytest.mark.parametrize("name", EXAMPLES)
def test_examples_survive_and_fit_the_schema(name):
    assert_round_trip(mb.example(name))
    VALIDATOR.validate(json.loads(as_json.write(mb.example(name))))


@settings(max_examples=30)
@given(rngs, st.integers(1, 4), st.sampled_from([random_table, random_gate]))
def test_random_models_survive(rng, height, family):
    assert_round_trip(random_metanetwork(rng, height, family)[0])
    assert_round_trip(random_hybrid(rng)[0])


@given(st.lists(st.text(max_size=4), min_size=2, max_size=2, unique=True))
def test_any_text_survives(names):
    first, second = names
    root = mb.Table([0.1, 0.9], states=names)
    labels = {first: mb.Label(second, first + "\n\x7f\\", (0.1, -3))}
    child = mb.Switch(first, dict.fromkeys(names, root))
    assert_round_trip(
        mb.Network({first: root, second: child}, title=first, note=second, labels=labels)
    )


@pytest.mark.parametrize("name", ["version-1.json", "version-1.toml"])
def test_saved_files_still_open(name):
    """These files are never regenerated: they stand for what users have saved."""
    net = mb.load(SAVED / name)
    VALIDATOR.validate(
        (json if name.endswith("json") else tomllib).loads((SAVED / name).read_text())
    )
    assert net == mb.load(SAVED / "version-1.toml")
    assert [len(level) for level in net.levels] == [9, 2, 1]
    assert net.labels["Fault"] == mb.Label("Pump fault", "Seen in two years of logs.", (10.5, -20))
    assert net.query("Fault")["yes"] == close(0.75 * 0.14 + 0.25 * 0.3)
    assert net.query("Alarm", {"Fault": "yes"})["yes"] == close(0.901)
    assert net.query("Heat", {"Fault": "yes"}).mean == close(35)
    assert net.query("Mode", {"Heat": 20})["high"] == close(0.5)


@pytest.mark.parametrize("name", ["version-2.json", "version-2.toml"])
def test_saved_scales_and_terms_still_open(name):
    net = mb.load(SAVED / name)
    VALIDATOR.validate(json.loads(as_json.write(net)))
    assert_round_trip(net)
    assert (net.cases, net.groups) == (400, {"Rain": [["east"], ["west"]]})
    assert net.query("site", {"Rain": 0})["east"] == close(0.5 / (0.5 + 0.15865525393145707))
    assert net.query("Calls", {"Rain": 5}, seed=0).quantile(0.5) == 4
    assert net.query("Flood", {"Rain": 5, "Calls": 4})["yes"] == close(0.5)
    assert net.probability({"Paid": 0}) == close(0.9)
    assert net.query("Mood", {"Rain": 5})["low"] == close(0.5)


def test_saved_states_scenarios_and_originals_still_open(tmp_path):
    VALIDATOR.validate(tomllib.loads((path := SAVED / "version-2-states.toml").read_text()))
    net = mb.load(path)
    warm = net.marginals(net.scenarios["warm"], seed=0)
    assert (warm["Heat"]["hot"], warm["Stop"]["failed"], warm["Cost"].mean) == close((1, 0.5, 4))
    assert (warm["Band"]["0 or more"], net.query("Heat").mean) == close((1, 40))
    mb.save(net.with_scenarios({}).remove(["Load", "Band", "Stop"]), tmp_path / "m.dne")
    assert "numcases = 200" in (tmp_path / "m.dne").read_text()


def test_a_saved_risk_model_still_opens():
    VALIDATOR.validate(tomllib.loads((path := SAVED / "version-2-risk.toml").read_text()))
    net = mb.load(path)
    assert (net.recall, net["Upkeep"].combine, net["Pumping"].k) == (False, "mean", 2)
    assert mb.solve(net, seed=0).expected_utility == pytest.approx(-10.47, abs=0.05)


def test_a_saved_diagram_still_opens():
    path = SAVED / "version-1-decisions.toml"
    VALIDATOR.validate(tomllib.loads(path.read_text()))
    net = mb.load(path)
    assert_round_trip(net)
    assert (net["Take"].knows, net["Comfort"].candidates["smart"].agent) == (("Rain",), "walker")
    assert net.query("Comfort", {"Take": "no"}).mean == close(0.5 * 1 + 0.5 * 5)


def test_the_schema_knows_every_family():
    kinds = [each["properties"]["kind"] for each in SCHEMA["$defs"]["distribution"]["oneOf"]]
    assert {name for kind in kinds for name in kind.get("enum", [kind.get("const")])} == {
        k for k, f in families().items() if f.__module__.startswith("metabn.")
    } - {"function"}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("metabn = 1", "metabn = 3", "version 3"),
        ("metabn = 1", "", "not a metabn model"),
        ("title =", "titel =", "'titel' is unknown here. Did you mean 'title'"),
        ("caption =", "captoin =", "'Fault': The key 'captoin'"),
        ('"noisy-or"', '"noisy_or"', "'Alarm': .*Did you mean 'noisy-or'"),
        (
            "rows.yes = 0.3\n",
            "rows.yes = 0.3\nlevel = 0\n",
            "'Fault': In the candidate 'worn': .*'level'",
        ),
        ("sd = 2\n", "", "'Heat': A gaussian needs the key 'sd'"),
        ("sd = 2\n", 'sd = "2"\n', "'Heat': .*finite number"),
        ("level = 2", "level = 3", "no gaps"),
        ("[10.5, -20]", "[10.5]", "'position' must be two numbers"),
        ('["high", "low", "none"]', "[true, false]", "list of names"),
        ("sd = 2\n", "sd = 2\nsd = 3\n", r"line \d+"),
    ],
)
def test_a_bad_file(tmp_path, old, new, message):
    text = (SAVED / "version-1.toml").read_text()
    assert old in text
    (tmp_path / "m.toml").write_text(text.replace(old, new))
    with pytest.raises(mb.FormatError, match=message):
        mb.load(tmp_path / "m.toml")


@settings(max_examples=400)
@given(
    rngs,
    st.sampled_from([None, True, 3, -1e308, "x", [], [[]], [1, "a"], {}, {"a": {}}, {"a": [1]}]),
)
def test_a_value_of_the_wrong_type_is_our_error(rng, wrong):
    document = spec = json.loads((SAVED / "version-1.json").read_text())
    key = "variables"
    while isinstance(spec[key], dict) and spec[key] and rng.random() < 0.9:
        spec = spec[key]
        key = str(rng.choice(list(spec)))
    spec[key] = wrong
    with suppress(mb.Error):
        assert_round_trip(as_json.read(json.dumps(document)))


@pytest.mark.parametrize(
    ("name", "text", "error"),
    [
        ("m.json", '{"metabn": 1, "variables": {}, "variables": {}}', mb.FormatError),
        ("m.json", '{"metabn": 1,\n"variables": {', mb.FormatError),
        ("m.json", "[" * 100_000, mb.TooLarge),
        ("m.toml", "a = " + "[" * 100_000, mb.TooLarge),
        ("m.toml", "a." * 100_000 + "a = 1", mb.TooLarge),
    ],
)
def test_broken_syntax(tmp_path, name, text, error):
    (tmp_path / name).write_text(text)
    with pytest.raises(error, match=name):
        mb.load(tmp_path / name)


def test_convert(cli, tmp_path):
    code, _, err = cli("convert", "wealth", tmp_path / "flat.bif")
    assert (code, "Wealth became tables" in err) == (0, True)
    assert mb.load(tmp_path / "flat.bif").query("Wealth")["rich"] == close(0.3782)
    assert cli("convert", "wealth", tmp_path / "u.json", "--context", "Country=Ukraine")[0] == 0
    assert mb.load(tmp_path / "u.json").query("Wealth")["rich"] == close(0.486)
    code, _, err = cli("convert", "harvest", tmp_path / "h.bif")
    assert (code, "'Harvest' has none" in err, (tmp_path / "h.bif").exists()) == (2, True, False)


def test_a_saved_learned_metanetwork_still_meets_new_contexts():
    net = mb.load(Path(__file__).parent / "saved" / "version-1-contexts.toml")
    assert net.groups == {"A": [["east", "north"], ["south"]]}
    with pytest.warns(UserWarning, match="New context site=west"):
        assert net.query("A", {"site": "west"})["yes"] == pytest.approx(0.4)
