"""A picture of a network and its beliefs, of a d-separation, or of a sensitivity.

examples:
  metabn draw burglary -o burglary.svg --given JohnCalls=yes
  metabn draw harvest -o harvest.png --given Cost=6 --theme dark
  metabn draw 'A->B->C, A->D<-C' -o paths.svg --between A C --given B
  metabn draw asia -o tornado.svg --tornado lung --given dysp=yes
  metabn draw alarm.bif -o alarm.dot --bare
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from metabn.cli import arguments, structures
from metabn.errors import EvidenceError
from metabn.network import Network
lazy from metabn.analysis.sensitivity.asking import sensitivity
lazy from metabn.view import draw
lazy from metabn.view.pictures.picture import format_of


def declare(parser: ArgumentParser) -> None:
    arguments.declare_model(parser)
    parser.add_argument(
        "-o", "--output", required=True, type=Path, metavar="FILE", help=".svg, .png or .dot"
    )
    arguments.declare_findings(parser)
    kind = parser.add_mutually_exclusive_group()
    kind.add_argument("--bare", action="store_true", help="just the graph; MODEL may be arcs")
    kind.add_argument(
        "--between",
        nargs=2,
        metavar=("X", "Y"),
        help="the open and blocked paths; --given takes names, and MODEL may be arcs",
    )
    kind.add_argument("--tornado", metavar="TARGET", help="the parameters that move it most")
    parser.add_argument("--theme", choices=["light", "dark"], default="light")
    arguments.declare_interval(parser)
    arguments.declare_sampling(parser)


def run(options: Namespace) -> None:
    format_of(options.output)  # before any slow work
    if options.do and (options.bare or options.between):
        raise EvidenceError("--do cannot be used with --bare or --between.")
    if options.bare or options.between:
        graph = structures.open_graph(options.model)
        given = structures.read_given(options.given, graph.nodes)
        between = None
        if options.between:
            x, y = (structures.read_names([side], graph.nodes) for side in options.between)
            between = x, y
        picture = draw(graph, given, between=between, theme=options.theme)
    elif not isinstance(net := arguments.open_any(options), Network) and not (
        options.given or options.do or options.tornado
    ):
        picture = draw(net, theme=options.theme)
    else:
        net = arguments.ordinary(net, options)
        findings, do = arguments.given_and_do(net, options)
        sampling = arguments.sampling(options)
        if options.tornado:
            found = sensitivity(net, options.tornado, findings, do=do or None, **sampling)
            picture = draw(found, theme=options.theme)
        else:
            picture = draw(
                net, findings, do=do, theme=options.theme, interval=options.interval, **sampling
            )
    picture.save(options.output)
