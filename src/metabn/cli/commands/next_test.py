"""What to observe next, to learn most about a variable.

examples:
  metabn next-test asia lung --given smoke=yes
  metabn next-test asia lung --among xray dysp --cost xray=50 --cost dysp=2
"""

from argparse import ArgumentParser, Namespace

from metabn.analysis.information import next_test
from metabn.cli import rankings
from metabn.errors import EvidenceError


def declare(parser: ArgumentParser) -> None:
    rankings.declare_question(parser)
    parser.add_argument("--among", nargs="+", metavar="X", help="only these can be observed")
    about = "what observing a variable costs (1)"
    parser.add_argument("--cost", action="append", default=[], metavar="X=COST", help=about)


def run(options: Namespace) -> None:
    network, situation = rankings.open_situation(options)
    costs = dict(map(_cost, options.cost))
    found = next_test(network, options.target, costs=costs, among=options.among, **situation)
    rankings.print_table(found, options)


def _cost(text: str) -> tuple[str, float]:
    try:
        name, number = text.rsplit("=", 1)
        return name, float(number)
    except ValueError:
        raise EvidenceError(f"A cost is typed as VARIABLE=NUMBER, not {text!r}.") from None
