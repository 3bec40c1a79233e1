import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings

import metabn as mb
from metabn.editing.forms.kinds import FORMS
from metabn.examples import EXAMPLES
from oracle import close
from randomness import random_gate, random_metanetwork, random_network, random_table, rngs

SAVED = sorted((Path(__file__).parents[1] / "formats" / "saved").iterdir())
MODELS = {name: lambda name=name: mb.example(name) for name in [*EXAMPLES, "weather"]}
MODELS |= {path.name: lambda path=path: mb.load(path) for path in SAVED}
ASIA = mb.Draft(mb.example("asia"))


def swap(draft, change):
    for name in draft.variables:
        draft = change(draft, name)
    return draft


def restate(draft, name, spell):
    states = draft.contents.states(name)
    return draft.set_states(name, map(spell, states), states) if states else draft


@pytest.mark.parametrize("model", MODELS)
def test_any_model_comes_back_from_its_forms(model, tmp_path):
    """Everything is renamed and named back, and every cell typed again, by way of a file."""
    start = mb.Draft(net := MODELS[model]())
    draft = swap(start, lambda d, name: d.rename(name, f"a {name}"))
    assert not draft.problems
    draft = swap(draft, lambda d, name: restate(d, name, "{}!".format))
    draft.add("Open").save(path := tmp_path / "draft.toml")
    with pytest.raises(mb.FormatError, match="unfinished"):
        mb.load(path)
    changes = json.loads(json.dumps(draft.contents.changes_since(start.contents)))
    restored = start.with_contents(start.contents.with_changes(changes))
    for draft in (mb.Draft.open(path).remove("Open"), restored):
        draft = swap(draft, lambda d, name: restate(d, name, lambda state: state[:-1]))
        draft = swap(draft, lambda d, name: d.rename(name, name[2:]))
        for name in draft.variables:
            for part, sheet in enumerate(draft.sheets(name)):
                draft = draft.set_cells(name, sheet.cells, part=part) if sheet.cells else draft
        back = draft.network
        assert (type(back), back.labels, back.title) == (type(net), net.labels, net.title)
        flat = [each if isinstance(each, mb.Network) else each.unroll(3) for each in (net, back)]
        cases = flat[0].model.drawn(50, np.random.default_rng(0))
        for name, column in flat[1].model.drawn(50, np.random.default_rng(0)).items():
            assert column == pytest.approx(cases[name])
        assert [*flat[0].scenarios] == [*flat[1].scenarios]


@settings(max_examples=60)
@given(rngs)
def test_edits_that_add_nothing_keep_every_answer(rng):
    family = [random_table, random_gate][rng.integers(2)]
    net, _ = (
        random_metanetwork(rng, 2, family)
        if rng.random() < 0.4
        else random_network(rng, 5, (2, 3), family)
    )
    draft, (name, other) = mb.Draft(net), rng.choice(list(net), 2).tolist()
    draft = draft.add("New").set_cells("New", [[0.3]])
    if family is random_table:
        draft = draft.connect("New", name)
        draft = draft.set_states(other, net.states(other)[::-1])
    else:
        draft = draft.differ_by(name, "New")
    for edited in (draft, draft.remove("New")):
        flat = edited.contents.outcome[0]
        for each, before in net.marginals().items():
            assert flat.query(each).to_dict() == close(before.to_dict())


def test_a_new_state_keeps_the_numbers_and_shows_what_is_missing():
    draft = ASIA.set_states("smoke", ["yes", "no", "once"])
    assert draft.sheets("smoke")[0].cells == [[0.5, 0.5, 0]]
    assert draft.sheets("lung")[0].cells == [[0.1, 0.9], [0.01, 0.99], ["?", "rest"]]
    assert draft.problems == dict.fromkeys(["lung", "bronc"], "A number is missing.")
    assert {*draft.contents.outcome[0]} == {"asia", "smoke", "tub"}
    assert "sums to 1.2" in draft.set_cells("smoke", [[0.2]], column=2).problems["smoke"]
    with pytest.raises(mb.ModelError, match="unfinished"):
        _ = draft.network


FILLED = {
    "table": ({}, [[0.9], [0.2]], 0.55),
    "noisy-or": ({}, [[0.8], [""], [0.5]], 0.7),
    "noisy-and": ({}, [[0.8]], 0.6),
    "noisy-max": ({}, [[0.8]], 0.4),
    "at-least": ({"k": "1"}, [[""], [1]], 0.5),
    "ranked": ({"sd": "0.1"}, [[2]], 0.5),
    "logit": ({}, [[-1], [0], [2]], 0.5),
    "probit": ({}, [[-1], [0], [2]], 0.5),
    "softmax": ({}, [[1, 0], [0, 0], [0, 2]], 0.5),
    "test": ({"text": "not smoke"}, None, 0.5),
    "gaussian": ({"sd": 1}, [[3], [0], [2]], 4),
    "equation": ({"text": "3 + smoke"}, None, 3.5),
    "utility": ({}, [["1e3"], [-200]], 400),
    "utility-equation": ({"text": "-10 * smoke"}, None, -5),
}


@pytest.mark.parametrize("kind", FILLED)
def test_each_form(kind):
    fields, cells, answer = FILLED[kind]
    draft = ASIA.add("X").connect("smoke", "X").set_kind("X", kind)
    assert list(draft.problems) == ["X"]
    for field, value in fields.items():
        draft = draft.set_field("X", field, value)
    found = (draft.set_cells("X", cells) if cells else draft).network.query("X")
    assert (found["yes"] if FORMS[kind].discrete else found.mean) == close(answer)


def test_bins_and_a_gate_that_becomes_a_table():
    draft = (
        mb.Draft(mb.example("harvest")).add("Dear", "bins", ["no", "yes"]).connect("Cost", "Dear")
    )
    assert draft.set_field("Dear", "edges", "7,5").network.query("Dear", {"Cost": 7.6})["yes"] == 1
    fever = mb.Draft(mb.example("fever"))
    table = fever.set_kind("Fever", "table").network
    assert table.query("Fever").to_dict() == close(fever.network.query("Fever").to_dict())


def test_an_arc_from_the_step_before_makes_it_dynamic():
    draft = mb.Draft().add("Rain").set_cells("Rain", [[1]]).connect("Rain[t-1]", "Rain")
    assert [sheet.title for sheet in draft.sheets("Rain")] == ["Later steps", "Step 0"]
    weather = draft.set_cells("Rain", [[0.7], [0.3]]).network
    assert weather.unroll(3).query("Rain[2]")["yes"] == close(0.58)
    assert isinstance(draft.disconnect("Rain[t-1]", "Rain").network, mb.Network)


def test_an_equation_shows_a_parent_that_has_gone():
    draft = mb.Draft(mb.example("two-plants")).remove("Claims")
    assert draft.problems == {"Money": "Equation: something is missing."}
    assert not draft.contents.outcome[0].model.utilities


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda d: d.connect("dysp", "smoke"), "loop"),
        (lambda d: d.rename("tub", "lung"), "already"),
        (lambda d: d.set_cells("smoke", [["much"]]), "not a number"),
        (lambda d: d.set_cells("smoke", [[0.1, 0.2, 0.7]]), "do not fit"),
        (lambda d: d.set_kind("smoke", "utility"), "no children"),
        (lambda d: d.set_states("smoke", ["a", "a"]), "twice"),
        (lambda d: d.add("U", "utility").set_cells("U", [["1,000"]]), "could be 1000 or 1.000"),
        (lambda d: d.add("E", "equation").set_field("E", "text", "smok + 1"), "Did you mean"),
    ],
)
def test_refusals(edit, message):
    with pytest.raises(mb.Error, match=message):
        edit(ASIA)


def test_a_rename_keeps_what_a_colleagues_file_says_of_the_node(tmp_path):
    mb.save(mb.example("asia"), path := tmp_path / "asia.xdsl")
    path.write_text(path.read_text().replace("e5f6f7", "ff0000", 1))
    mb.Draft.open(path).rename("asia", "Visit").save(path)
    assert ("ff0000" in path.read_text(), "Visit" in mb.load(path)) == (True, True)


@pytest.mark.parametrize("suffix", ["xdsl", "dne"])
def test_a_name_that_the_format_forbids_keeps_its_place(suffix, tmp_path):
    mb.save(mb.example("asia"), path := tmp_path / f"asia.{suffix}")
    path.write_text(path.read_text().replace("e5f6f7", "ff0000"))
    colours, before = path.read_text().count("ff0000"), mb.load(path)
    with pytest.warns(UserWarning, match="forbids some names"):
        mb.Draft.open(path).rename("smoke", "Heavy smoker").save(path)
    names = [name.replace("smoke", "Heavy_smoker") for name in before]
    assert (list(mb.load(path)), path.read_text().count("ff0000")) == (names, colours)
    draft = mb.Draft.open(path).add("Bad air").set_cells("Bad air", [[0.1]])
    with pytest.warns(UserWarning, match="forbids some names"):
        draft.connect("Bad air", "asia").save(path)
    assert mb.load(path).variables[:2] == ("Bad_air", "asia")
    draft.connect("Bad air", "asia").save(own := tmp_path / "own.toml")
    with pytest.warns(UserWarning, match="forbids some names"):
        mb.Draft.open(own).set_cells("Bad air", [[0.25]]).save(path)
    assert mb.load(path).query("Bad_air")["yes"] == 0.25


def test_a_scenario_does_not_lose_a_finding_in_silence():
    draft = mb.Draft(mb.example("asia")).set_scenario("smoker", {"smoke": "yes"})
    for edit in (lambda: draft.remove("smoke"), lambda: draft.set_states("smoke", ["ex", "no"])):
        with pytest.warns(UserWarning, match="'smoke' was dropped from the scenarios smoker"):
            edit()


def test_a_saved_unfinished_model_opens_whole():
    draft = mb.Draft.open(Path(__file__).with_name("version-2-unfinished.toml"))
    assert list(draft.problems) == ["Wet"]
    finished = draft.set_cells("Wet", [[0.1]], row=1).network
    assert finished.query("Wet")["yes"] == pytest.approx(0.26)
