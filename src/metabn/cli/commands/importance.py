"""How much each cause matters to a failure, or the minimal cut sets that make it.

examples:
  metabn importance asia either
  metabn importance asia either --cut-sets --given smoke=yes --top 5
"""

from argparse import ArgumentParser, Namespace

from metabn.cli import rankings
lazy from metabn.analysis.fault_trees.cut_sets import cut_sets
lazy from metabn.analysis.fault_trees.importance import importance


def declare(parser: ArgumentParser) -> None:
    rankings.declare_question(parser)
    rankings.declare_state(parser, 'the first, or the last if the first reads as "no" or "ok"')
    about = "list the most probable minimal cut sets instead"
    parser.add_argument("--cut-sets", action="store_true", help=about)


def run(options: Namespace) -> None:
    network, situation = rankings.open_situation(options)
    situation |= {"target": options.target, "state": options.state}
    if options.cut_sets:
        return rankings.print_table(cut_sets(network, most=options.top, **situation), options)
    return rankings.print_table(importance(network, **situation), options)
