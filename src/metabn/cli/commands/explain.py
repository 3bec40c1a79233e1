"""Which findings moved an answer, by how much, and whether they conflict.

examples:
  metabn explain asia lung --given smoke=yes --given xray=yes --given dysp=no
  metabn explain burglary Burglary --given JohnCalls=yes --given MaryCalls=no --json
"""

from argparse import ArgumentParser, Namespace

from metabn.analysis.explanation import explain
from metabn.cli import rankings


def declare(parser: ArgumentParser) -> None:
    rankings.declare_question(parser)
    rankings.declare_state(parser)


def run(options: Namespace) -> None:
    network, situation = rankings.open_situation(options)
    rankings.print_table(
        explain(network, options.target, state=options.state, **situation), options
    )
