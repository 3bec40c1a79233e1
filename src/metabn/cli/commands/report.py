"""One HTML file with the model, its scenarios, its decision and every assumption.

examples:
  metabn report wildcatter -o wildcatter.html
  metabn report asia lung tub -o asia.html --given dysp=yes
"""

from argparse import ArgumentParser, Namespace

from metabn.cli import arguments, rankings
from metabn.network import Network
lazy from metabn.view.handover import report


def declare(parser: ArgumentParser) -> None:
    arguments.declare_model(parser)
    about = "by default the decisions, and the main variables that have no children"
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=about)
    parser.add_argument("-o", "--output", required=True, metavar="FILE", help="an .html file")
    arguments.declare_findings(parser)
    parser.add_argument("--steps", type=int, default=10, metavar="N", help="over time (10)")
    rankings.declare_attitude(parser)
    arguments.declare_sampling(parser)


def run(options: Namespace) -> None:
    if is_plain := isinstance(model := arguments.open_any(options), Network):
        model = arguments.ordinary(model, options)
    given, do = arguments.given_and_do(model if is_plain else model.unroll(options.steps), options)
    settings = rankings.attitude(options) | arguments.sampling(options)
    targets = options.targets or None
    report(model, options.output, targets, given=given, do=do, steps=options.steps, **settings)
