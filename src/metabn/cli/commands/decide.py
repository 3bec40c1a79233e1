"""The best policy, what information is worth, or an agent's choice.

examples:
  metabn decide wildcatter
  metabn decide wildcatter --given Test=yes --given Result=open
  metabn decide wildcatter --information Oil --at Drill
  metabn decide wildcatter --information --risk-tolerance 200
  metabn decide loading-dock --agent B --weights 1 0.5 0 --partners A --responsible
"""

from argparse import ArgumentParser, Namespace
from math import inf
from typing import Any

from metabn.cli import arguments, rankings
from metabn.decisions import Agent, Choice, solve, value_of_information
from metabn.errors import EvidenceError, listing
from metabn.network import Network
from metabn.reporting import printable, show
from metabn.results.posterior import Sampled


def declare(parser: ArgumentParser) -> None:
    arguments.declare_model(parser)
    rankings.declare_situation(parser)
    rankings.declare_attitude(parser)
    kind = parser.add_mutually_exclusive_group()
    about = "the worth of knowing these variables; name none to rank all"
    kind.add_argument("--information", nargs="*", metavar="X", help=about)
    kind.add_argument("--agent", metavar="NAME", help="choose as this agent")
    about = "the decision that the information comes before, or that the agent makes"
    parser.add_argument("--at", metavar="DECISION", help=about)
    agent = parser.add_argument_group("with --agent")
    about = "for its own utility, its partners' and everyone else's (1 1 1)"
    agent.add_argument("--weights", nargs="+", type=float, metavar="W", help=about)
    agent.add_argument("--partners", nargs="+", metavar="NAME")
    agent.add_argument("--responsible", action="store_const", const=True, help="do net good")
    agent.add_argument("--seconds", type=float, metavar="S", help="its time for thinking of others")


def run(options: Namespace) -> None:
    network, situation = rankings.open_situation(options)
    if options.agent is not None:
        if options.risk_tolerance is not None:
            raise EvidenceError("An agent goes by expected utilities, so it takes no tolerance.")
        return rankings.print_table(_choose(network, options, situation), options)
    for name in ("weights", "partners", "responsible", "seconds"):
        if getattr(options, name) is not None:
            raise EvidenceError(f"--{name} needs --agent.")
    situation |= rankings.attitude(options)
    if options.information == []:
        ranking = value_of_information(network, None, options.at, **situation)
        return rankings.print_table(ranking, options)
    if options.information:
        value = value_of_information(network, options.information, options.at, **situation)
        error = getattr(value, "stderr", 0.0)
        result = {"value": value, "stderr": error, "exact": not isinstance(value, Sampled)}
        worth = show(float(value), error) + ("" if result["exact"] else " (sampled)")
        text = printable(f"Knowing {listing(options.information)} is worth {worth}.")
    elif options.at is not None:
        raise EvidenceError("--at needs --information or --agent.")
    else:
        solution = solve(network, **situation)
        result, text = solution.to_dict(), repr(solution)
    return arguments.print_json(result) if options.json else print(text)


def _choose(network: Network, options: Namespace, situation: dict[str, Any]) -> Choice:
    decisions = [name for name, each in network.items() if each.role == "decision"]
    undecided = [
        name for name in decisions if name not in {**situation["given"], **(situation["do"] or {})}
    ]
    if options.at is None and len(undecided) != 1:
        raise EvidenceError(f"Name the decision with --at. Open: {listing(undecided) or 'none'}.")
    agent = Agent(
        options.agent,
        options.weights or (1, 1, 1),
        partners=options.partners or (),
        responsible=bool(options.responsible),
    )
    seconds = inf if options.seconds is None else options.seconds
    return agent.choose(network, options.at or undecided[0], seconds=seconds, **situation)
