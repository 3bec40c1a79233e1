import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

import metabn as mb
from metabn.inference.contraction import underflow
from metabn.inference.exact import program
from oracle import assert_agrees, close
from randomness import grid, random_network, random_question, rngs


@pytest.mark.parametrize("method", ["auto", "enumeration", "elimination", "junction-tree"])
@given(rngs, st.integers(1, 7))
def test_every_method(method, rng, count):
    net, oracle = random_network(rng, count)
    for _ in range(2):
        assert_agrees(net, oracle, *random_question(rng, net), method=method)


@given(rngs, st.integers(1, 7))
def test_compiled_tree_with_a_reused_workspace(rng, count):
    net, oracle = random_network(rng, count)
    net.compile()
    for _ in range(4):
        assert_agrees(net, oracle, *random_question(rng, net, interventions=0))


@pytest.mark.parametrize("logs", [False, True])
@settings(max_examples=25)
@given(rngs)
def test_wide_tables_take_the_vector_and_matrix_paths(logs, rng):
    net, oracle = random_network(rng, 4, sizes=(3, 8, 9, 12), most_parents=5)
    with pytest.MonkeyPatch.context() as patch:
        for module in (underflow, program) if logs else ():
            patch.setattr(module, "TRUSTED", np.inf)
        question = random_question(rng, net, interventions=0)
        assert_agrees(net, oracle, *question)
        assert_agrees(net.compile(), oracle, *question)


@settings(max_examples=10)
@given(rngs)
def test_a_cutset_gives_the_same_answers(rng):
    net = grid(5, size=3, seed=rng.integers(100))
    targets, given, _ = random_question(rng, net)
    given.pop("4,4", None)
    given["4,4"] = mb.Likelihood({0: 1, 1: 2, 2: 3})
    tight = net.with_memory(net.plan(given=given).memory // 2)
    assert tight.plan(given=given).cutset
    for name, posterior in tight.marginals(given).items():
        assert posterior.to_dict() == close(net.query(name, given).to_dict())
    assert tight.query(targets, given).to_dict() == close(net.query(targets, given).to_dict())
    best, expected = tight.most_probable(given=given), net.most_probable(given=given)
    assert (best.states, best.probability) == (expected.states, close(expected.probability))


def test_auto_moves_to_the_compiled_kernels_unasked(monkeypatch):
    monkeypatch.setattr("metabn.inference.costs._NUMBA_SECONDS", 0.01)
    net = mb.example("asia")
    first = net.query("lung", {"dysp": "yes"})
    assert first.method == "elimination"
    for _ in range(5000):
        last = net.query("lung", {"dysp": "yes"})
    net.answers.exact.general.compiling.join()
    assert net.answers.exact.general._tree.program
    assert (last.method, last.to_dict()) == ("junction-tree", close(first.to_dict()))


def test_models_that_share_a_plan_keep_their_own_numbers():
    first = mb.example("asia")
    first.answers.exact.general.follows = True
    first.compile()
    other = mb.Table({"yes": [0, 1], "no": [0.7, 0.3]}, states=["yes", "no"], parents=["smoke"])
    second, plain = first.replace({"lung": other}), first.replace({"lung": other})
    second.answers.exact.general.follow(first.answers.exact.general)
    assert second.answers.exact.general._tree.program
    for net, twin in [(first, mb.example("asia")), (second, plain)] * 2:
        for do in (None, {"bronc": "yes"}):
            expected = twin.query("smoke", {"dysp": "yes"}, do=do, method="enumeration")
            assert net.marginals({"dysp": "yes"}, do=do)["smoke"]["yes"] == close(expected["yes"])


@given(rngs)
def test_any_order_of_storage_and_a_tree_for_the_findings(rng):
    net, oracle = random_network(rng, 6, (2, 3, 4))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("metabn.inference.contraction.storing._LEAST_WORK", 0)
        patch.setattr("metabn.inference.costs._TREE_SECONDS", rng.choice([0, 1]))
        patch.setattr("metabn.inference.costs.program_seconds", lambda _: 0.01)
        assert_agrees(net.compile(), oracle, *random_question(rng, net))
