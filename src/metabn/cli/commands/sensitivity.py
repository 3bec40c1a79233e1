"""Which of the model's numbers an answer depends on most, or where a decision flips.

examples:
  metabn sensitivity burglary Burglary --given JohnCalls=yes --given MaryCalls=yes
  metabn sensitivity wealth Wealth --state poor --spread 0.05 --top 5
  metabn sensitivity wildcatter Test --among Oil Cost --risk-tolerance 200
"""

from argparse import ArgumentParser, Namespace

from metabn.analysis.sensitivity.asking import sensitivity
from metabn.cli import rankings


def declare(parser: ArgumentParser) -> None:
    rankings.declare_question(parser)
    rankings.declare_state(parser)
    about = "how far a chance might be off, either way; also the share for other numbers (0.1)"
    parser.add_argument("--spread", type=float, metavar="P", help=about)
    about = "by what factor a chance might be off (2, unless --spread is given)"
    parser.add_argument("--factor", type=float, metavar="F", help=about)
    parser.add_argument("--among", nargs="+", metavar="X", help="vary only these variables")
    rankings.declare_attitude(parser)


def run(options: Namespace) -> None:
    network, situation = rankings.open_situation(options)
    own = {name: getattr(options, name) for name in ("state", "spread", "factor", "among")}
    found = sensitivity(network, options.target, **own, **rankings.attitude(options), **situation)
    rankings.print_table(found, options)
