"""Influence diagrams."""

from pathlib import Path

from metabn.model.families.decision import Decision
from metabn.model.families.table import Table
from metabn.model.families.utility import Utility
from metabn.network import Network
lazy from metabn.formats import load


def wildcatter() -> Network:
    tested = [[0.1, 0.3, 0.6, 0], [0.3, 0.4, 0.3, 0], [0.5, 0.4, 0.1, 0]]
    return Network(
        {
            "Oil": Table({"dry": 0.5, "wet": 0.3, "soaking": 0.2}),
            "Test": Decision(["yes", "no"]),
            "Result": Table(
                [tested, [[0, 0, 0, 1]] * 3],
                states=["closed", "open", "diffuse", "none"],
                parents=["Test", "Oil"],
            ),
            "Drill": Decision(["yes", "no"], knows=["Test", "Result"]),
            "Cost": Utility({"yes": -10, "no": 0}, parents=["Test"]),
            "Payoff": Utility([[-70, 50, 200], [0, 0, 0]], parents=["Drill", "Oil"]),
        },
        title="wildcatter",
        note="An influence diagram: whether to test for oil, and then whether to drill.",
    )


def loading_dock() -> Network:
    both = ["Action", "Day"]
    return Network(
        {
            "Day": Table({"rush": 0.25, "calm": 0.75}),
            "Action": Decision(["hog", "alone", "help"]),
            "ForA": Utility([-6, 0, 6], parents=["Action"], agent="A"),
            "ForB": Utility([[10, 6], [5, 5], [0, 4]], parents=both, agent="B"),
            "ForC": Utility([[-9, -1], [0, 0], [-8, 0]], parents=both, agent="C"),
        },
        title="loading-dock",
        note="Three agents share a dock. B decides; A is its partner, and C is neither.",
    )


def two_plants() -> Network:
    """It is written by hand, as a model file."""
    network: Network = load(Path(__file__).with_name("two-plants.toml"))
    return network
