"""What the commands that print a ranked table share."""

from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from typing import Any

from metabn.cli import arguments
from metabn.errors import EvidenceError
from metabn.network import Network
from metabn.results.ranked import MOST_SHOWN, Ranking


def declare_situation(parser: ArgumentParser) -> None:
    arguments.declare_findings(parser)
    about = f"print this many rows ({MOST_SHOWN}); JSON has them all"
    parser.add_argument("--top", type=int, default=MOST_SHOWN, metavar="N", help=about)
    arguments.declare_json(parser)
    arguments.declare_sampling(parser)


def declare_question(parser: ArgumentParser) -> None:
    arguments.declare_model(parser)
    parser.add_argument("target", metavar="TARGET", help="the variable that you ask about")
    declare_situation(parser)


def declare_state(
    parser: ArgumentParser, default: str = "the first of two, or the most probable of more"
) -> None:
    parser.add_argument("--state", help=f"the target's state; by default {default}")


def declare_attitude(parser: ArgumentParser) -> None:
    about = "the amount R in the aim -exp(-total/R); without it, only the mean counts"
    parser.add_argument("--risk-tolerance", type=float, metavar="R", help=about)
    about = "whether decisions recall what earlier ones knew; by default, as the model says"
    parser.add_argument("--recall", action=BooleanOptionalAction, help=about)


def attitude(options: Namespace) -> dict[str, Any]:
    return {"risk_tolerance": options.risk_tolerance, "recall": options.recall}


def open_situation(options: Namespace) -> tuple[Network, dict[str, Any]]:
    """The model, and the arguments that every analysis takes."""
    if options.top < 1:
        raise EvidenceError(f"--top takes 1 or more rows, not {options.top}.")
    network = arguments.open_model(options)
    given, do = arguments.given_and_do(network, options)
    return network, {"given": given, "do": do or None, **arguments.sampling(options)}


def print_table(table: Ranking, options: Namespace) -> None:
    if options.json:
        arguments.print_json(table.to_dict())
    else:
        print(table.report(options.top).text())
