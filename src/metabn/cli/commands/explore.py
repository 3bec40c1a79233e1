"""Open a page on which you build a model, click findings and watch the beliefs move.

examples:
  metabn explore new.toml
  metabn explore alarm.bif
  metabn explore model.toml --port 8000 --no-browser
"""

from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path

from metabn.cli import arguments
from metabn.graph.origin import Origin
from metabn.inference.contraction.budget import read_memory
lazy from metabn.editing.draft import Draft
lazy from metabn.view.page.explorer import Explorer, opened, serve


def declare(parser: ArgumentParser) -> None:
    arguments.declare_model(parser)
    about = "by default one that goes with the model, or else any that is free"
    parser.add_argument("--port", type=int, default=0, metavar="N", help=about)
    parser.add_argument("--no-browser", action="store_true", help="only print the address")
    arguments.declare_causal(parser)


def run(options: Namespace) -> None:
    path = Path(options.model) if Path(options.model).suffix else None
    draft = opened(path, options.encoding) if path else Draft(arguments.open_any(options))
    contents = draft.contents
    if options.causal:
        contents = replace(contents, origin=Origin(rows=contents.origin.rows))
    if options.memory:
        contents = replace(contents, memory=read_memory(options.memory))
    explorer = Explorer(draft.with_contents(contents), options.port, path, options.encoding)
    serve(explorer, browser=not options.no_browser, wait=True)
