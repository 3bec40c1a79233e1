"""Arguments that several commands share: the model, and findings as people type them."""

import glob
import json
import re
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from metabn.errors import EvidenceError, FormatError, ModelError, suggestion
from metabn.examples import EXAMPLES, OVER_TIME, example
from metabn.formats import load, load_evidence, save, survives_saving
from metabn.inference.methods import PRECISION
from metabn.model import Likelihood, as_states
from metabn.model.evidence import typed_amount
from metabn.network import Network
lazy from metabn.dynamic.network import DynamicNetwork


class Scenario(str):
    """The name of one, among findings."""


def count(text: str) -> int:
    """A whole number, also as 1e6 or 1,000,000."""
    if (number := float(re.sub(r",(?=\d{3}(,|$))", "", text))) % 1 != 0:
        raise ValueError(text)
    return int(number)


def declare_model(parser: ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a model file, or the name of an example")
    parser.add_argument("--memory", metavar="SIZE", help="the memory budget, such as 8GB (2GB)")
    declare_encoding(parser)


def declare_encoding(parser: ArgumentParser) -> None:
    if not parser.get_default("has_encoding"):
        about = "of the table or, with no table, of the model file (UTF-8)"
        parser.add_argument("--encoding", metavar="NAME", help=about)
        parser.set_defaults(has_encoding=True)


def declare_findings(parser: ArgumentParser) -> None:
    parser.add_argument(
        "-g",
        "--given",
        action="append",
        default=[],
        metavar="X=STATE",
        help="a finding; X=a,b is one of those states, and X=a:0.8,b:0.1 is a likelihood; "
        "a continuous X takes 2.5 or an interval, 2..3",
    )
    parser.add_argument(
        "--evidence",
        action="append",
        dest="given",
        type=Path,
        metavar="FILE",
        help="more findings, from a UAI evidence file",
    )
    about = "the findings that the model keeps under this name"
    parser.add_argument(
        "--scenario", action="append", dest="given", type=Scenario, metavar="NAME", help=about
    )
    parser.add_argument(
        "--do", action="append", default=[], metavar="X=STATE", help="set a variable by force"
    )
    declare_causal(parser)


def declare_causal(parser: ArgumentParser) -> None:
    about = "take a learned or fitted network's arcs as causes, even where its data could not tell"
    parser.add_argument("--causal", action="store_true", help=about)


def declare_interval(parser: ArgumentParser, default: float | None = None) -> None:
    about = "how far limited data leaves each answer open, as a share such as 0.95"
    parser.add_argument("--interval", type=float, default=default, metavar="P", help=about)


def declare_sampling(parser: ArgumentParser, about: str = "how many, if it is sampled") -> None:
    parser.add_argument("--samples", type=count, metavar="N", help=about)
    about = f"the relative error to aim for, where no exact answer can be had ({PRECISION})"
    parser.add_argument("--precision", type=float, default=PRECISION, metavar="P", help=about)
    declare_seed(parser)


def sampling(options: Namespace) -> dict[str, Any]:
    return {name: getattr(options, name) for name in ("samples", "seed", "precision")}


def declare_seed(parser: ArgumentParser) -> None:
    parser.add_argument("--seed", type=int, metavar="N", help="make random results repeatable")


def declare_output(parser: ArgumentParser) -> None:
    about = "a .csv, .tsv, .parquet or .xlsx file; CSV on standard output by default"
    parser.add_argument("-o", "--output", metavar="FILE", help=about)


def declare_json(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON, for scripts")


def print_json(result: object) -> None:
    print(json.dumps(result, allow_nan=False))


def open_model(options: Namespace, blanks: bool = False) -> Network:
    return ordinary(open_any(options, blanks), options)


def ordinary(network: object, options: Namespace) -> Network:
    if not isinstance(network, Network):
        raise ModelError(
            f"{options.model} is a network over time. Use `metabn filter`, `smooth` or `forecast`, "
            "or make an ordinary one with `metabn unroll`."
        )
    return trusted(network, options)


def trusted[Model: (Network, DynamicNetwork)](network: Model, options: Namespace) -> Model:
    return network.as_causal() if getattr(options, "causal", False) else network


def open_any(options: Namespace, blanks: bool = False) -> Any:
    """An ordinary network or a dynamic one."""
    name: str = options.model
    if name in EXAMPLES | OVER_TIME:  # a model file always has an extension
        network = example(name)
    elif Path(name).suffix or Path(name).name != name:
        encoding = None if hasattr(options, "data") else getattr(options, "encoding", None)
        network = load(name, encoding=encoding, blanks=blanks)
    else:
        files = sorted(each.name for each in Path().glob(f"{glob.escape(name)}.*"))
        hint = f"Did you mean {' or '.join(files[:4])}?" if files else suggestion(name, EXAMPLES)
        raise FormatError(f"{name!r} is neither a model file nor an example. {hint}")
    return network.with_memory(options.memory) if options.memory else network


def save_model(network: Any, options: Namespace) -> None:
    """Over the command's own input only if that holds nothing that we would drop."""
    given = getattr(options, "model", None) or getattr(options, "graph", "")
    if is_same(given, options.output) and not survives_saving(options.output):
        raise FormatError(
            f"Saving over {options.output} would drop its comments or properties. Use a new name."
        )
    save(network, options.output)


def is_same(first: str, second: str | None) -> bool:
    with suppress(OSError, ValueError):
        return bool(second) and Path(first).samefile(second or "")
    return False


def given_and_do(network: Network, options: Namespace) -> tuple[dict[str, object], ...]:
    return read_findings(network, options.given), read_findings(network, options.do)


def read_findings(network: Any, given: Iterable[str | Path]) -> dict[str, object]:
    """Findings that were typed, and those in evidence files."""
    findings: dict[str, object] = {}
    for each in given:
        for name, finding in _findings(network, each).items():
            if name in findings:
                raise EvidenceError(
                    f"{name!r} is given twice. For one of two states, type {name}=a,b."
                )
            findings[name] = finding
    return findings


def _findings(network: Network, given: str | Path) -> Mapping[str, object]:
    if isinstance(given, Path):
        return load_evidence(given, network)
    if isinstance(given, Scenario):
        if given not in network.scenarios:
            raise EvidenceError(
                f"There is no scenario {given!r}. {suggestion(given, network.scenarios)}"
            )
        return network.scenarios[given]
    name, value = _split(network, given)
    for comma in re.finditer(r",(?=([^,=]+)=)", value) if value not in network.states(name) else ():
        if comma[1].strip() in network:  # several findings, as in A=x,B=y
            rest = _findings(network, value[comma.end() :].strip())
            if name in rest:
                raise EvidenceError(f"{name!r} is given twice.")
            return {name: _finding(network, name, value[: comma.start()]), **rest}
    return {name: _finding(network, name, value)}


def _split(network: Network, text: str) -> tuple[str, str]:
    """Names and states may hold `=` themselves, as in CO2=>=7.5."""
    splits = [(text[:i], text[i + 1 :]) for i, letter in enumerate(text) if letter == "="]
    if not splits:
        raise EvidenceError(f"A finding is typed as VARIABLE=STATE, not {text!r}.")
    known = [(name, value) for name, value in splits if name in network]
    return known[0] if known else (splits[0][0].strip(), splits[0][1])


def _finding(network: Network, name: str, text: str) -> object:
    states = network.states(name)
    if not states:
        return typed_amount(name, text)
    if text in states or text in as_states(states).shown:
        return text
    parts = [part.strip() for part in text.split(",")]
    if all(part in states for part in parts) or ":" not in text:
        return set(parts)
    pairs = [part.rpartition(":") for part in parts]
    try:
        weights = {state.strip(): float(weight) for state, _, weight in pairs}
    except ValueError:
        return text  # not a likelihood after all, so it is reported as an unknown state
    if len(weights) < len(pairs):
        raise EvidenceError(f"The likelihood for {name!r} names a state twice.")
    return Likelihood(weights)
