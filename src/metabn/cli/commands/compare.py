"""Scenarios side by side: the model's own, or some that are typed here.

examples:
  metabn compare two-plants Release Overhaul
  metabn compare harvest Cost --case usual --case helped Subsidy=yes --quantile 0.99
  metabn compare asia lung --case smoker smoke=yes --case ill dysp=yes xray=yes -o asia.toml
"""

from argparse import ArgumentParser, Namespace

from metabn.analysis.comparison import QUANTILES, compare
from metabn.cli import arguments, rankings
from metabn.errors import EvidenceError


def declare(parser: ArgumentParser) -> None:
    arguments.declare_model(parser)
    about = "by default the decisions, and the variables that have no children"
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=about)
    about = "one of the model's scenarios; by default all, unless there is a --case"
    parser.add_argument("--scenario", action="append", default=[], metavar="NAME", help=about)
    about = "a new scenario: its name, and findings as for `metabn query`"
    parser.add_argument(
        "--case", action="append", nargs="+", default=[], metavar=("NAME", "X=STATE"), help=about
    )
    about = "set a variable by force, in every scenario"
    parser.add_argument("--do", action="append", default=[], metavar="X=STATE", help=about)
    arguments.declare_causal(parser)
    about = f"of continuous targets {QUANTILES}"
    parser.add_argument("--quantile", action="append", type=float, metavar="Q", help=about)
    rankings.declare_attitude(parser)
    about = "save the model here, with the new scenarios"
    parser.add_argument("-o", "--output", metavar="FILE", help=about)
    arguments.declare_json(parser)
    arguments.declare_sampling(parser)


def run(options: Namespace) -> None:
    network = arguments.open_model(options)
    typed = {name: arguments.read_findings(network, rest) for name, *rest in options.case}
    if len(typed) < len(options.case):
        raise EvidenceError("Two cases have the same name.")
    network = network.with_scenarios({**network.scenarios, **typed})
    table = compare(
        network,
        [*options.scenario, *typed] or None,
        options.targets or None,
        do=arguments.read_findings(network, options.do) or None,
        quantiles=options.quantile or QUANTILES,
        **rankings.attitude(options),
        **arguments.sampling(options),
    )
    if options.output:
        arguments.save_model(network, options)
    return arguments.print_json(table.to_dict()) if options.json else print(table)
