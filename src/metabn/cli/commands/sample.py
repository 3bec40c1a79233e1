"""Draw random cases, as CSV or into a file.

examples:
  metabn sample asia -n 5 --seed 1
  metabn sample harvest -n 1000 --given Cost=6 -o cases.parquet
"""

from argparse import ArgumentParser, Namespace

from metabn.cli import arguments, series
from metabn.errors import EvidenceError
from metabn.network import Network
lazy from metabn.data import TableWriter, open_table


def declare(parser: ArgumentParser) -> None:
    arguments.declare_model(parser)
    parser.add_argument(
        "-n",
        "--samples",
        type=arguments.count,
        default=1000,
        metavar="N",
        help="cases or steps (1000)",
    )
    parser.add_argument("--units", type=arguments.count, metavar="N", help="series, over time")
    arguments.declare_findings(parser)
    arguments.declare_seed(parser)
    arguments.declare_output(parser)


def run(options: Namespace) -> None:
    if not isinstance(network := arguments.open_any(options), Network):
        if options.given:
            raise EvidenceError("A series is drawn without findings. For those, unroll it.")
        network, forced = arguments.trusted(network, options), series.read_do(network, options.do)
        frame = network.sample(options.samples, units=options.units, do=forced, seed=options.seed)
        with TableWriter(options.output) as writer:
            return writer.write(open_table(frame).whole())
    network = arguments.ordinary(network, options)
    given, do = arguments.given_and_do(network, options)
    answers, evidence = network.situation(given, do)
    source = answers.cases(evidence, options.seed)
    with TableWriter(options.output) as writer:
        for frame in source.frames(options.samples):
            writer.write(open_table(frame).whole())
