"""A network as plain data, and back. A family's keys are the arguments of its constructor."""

from collections.abc import Collection, Mapping
from contextlib import nullcontext
from functools import cache
from inspect import Parameter, signature
from math import isfinite
from numbers import Integral, Real
from typing import Any

from metabn.errors import Error, FormatError, TooLarge, suggestion
from metabn.formats.kept.original import Original
from metabn.graph.origin import Origin
from metabn.meta.metanetwork import Metanetwork
from metabn.model import (
    Between,
    Distribution,
    Experience,
    Label,
    Likelihood,
    States,
    as_states,
    family_of,
    is_list,
)
from metabn.model.parts.slips import forgiving
from metabn.network import Network
lazy from metabn.dynamic.network import DynamicNetwork

VERSION = 2  # which only adds keys to version 1

Document = dict[str, Any]

_TOP = (
    "metabn",
    "$schema",
    "title",
    "note",
    "recall",
    "contexts",
    "cases",
    "origin",
    "variables",
    "start",
    "once",
    "scenarios",
    "original",
)
OF_STATES = ("captions", "values", "edges")
_ABOUT = ("level", *Label._fields, *OF_STATES)
_TYPES = {
    str: "text",
    int: "a whole number",
    bool: "true or false",
    list: "a list",
    dict: "a mapping",
}
_signature = cache(signature)


class Unfinished(FormatError):
    def __init__(self, document: Document) -> None:
        super().__init__("This model is unfinished. Open it with `metabn explore` to finish it.")
        self.document, self.toml = document, ""


def to_document(network: Any) -> Document:
    if not isinstance(network, Network):
        return _over_time(network)
    levels = network.levels if isinstance(network, Metanetwork) else ()
    level_of = {name: number for number, level in enumerate(levels) for name in level}
    variables = {
        name: _variable(name, each, network.labels, **{"level": level_of[name]} if levels else {})
        for name, each in network.items()
    }
    texts: Document = {
        "title": network.title,
        "note": network.note,
        "contexts": list(network.contexts),
    }
    texts |= {} if network.recall else {"recall": False}
    texts["cases"] = getattr(network, "cases", None)
    texts["origin"] = origin_spec(network.origin)
    texts["variables"] = variables
    texts["scenarios"] = {
        title: {name: finding_spec(each) for name, each in findings.items()}
        for title, findings in network.scenarios.items()
    }
    texts["original"] = network.original and original_spec(network.original.as_of(network))
    return {"metabn": VERSION} | {
        k: v for k, v in texts.items() if v or k in ("variables", "recall")
    }


def _over_time(network: DynamicNetwork) -> Document:
    """A first step is named plainly if it is the only one, and otherwise as in "Rain[1]"."""
    steps, start, once = network.process.parts()
    firsts = {
        name if len(own) == 1 else f"{name}[{j}]": as_spec(each)
        for name, own in start.items()
        for j, each in enumerate(own)
    }
    document = {"metabn": VERSION} | {k: v for k in ("title", "note") if (v := getattr(network, k))}
    document["variables"] = {
        name: _variable(name, each, network.labels) for name, each in steps.items()
    }
    document["start"] = firsts
    if once:
        document["once"] = {
            name: _variable(name, each, network.labels) for name, each in once.items()
        }
    if origin := origin_spec(network.origin):
        document["origin"] = origin
    if network.original:
        document["original"] = original_spec(network.original)
    return document


def origin_spec(origin: Origin) -> Document:
    return (
        {key: value for key, value in origin._asdict().items() if value}
        | ({} if origin.undecided is None else {"undecided": list(map(list, origin.undecided))})
        | {key: list(names) for key in ("hidden", "short") if (names := getattr(origin, key))}
    )


def original_spec(original: Original) -> Document:
    lines = original.text.split("\n")
    return {"format": original.format, "encoding": original.encoding, "lines": lines}


def _variable(
    name: str, distribution: Distribution, labels: Mapping[str, Label], **more: int
) -> Document:
    about = {key: value for key, value in labels.get(name, Label())._asdict().items() if value}
    try:
        keys, meanings = as_spec(distribution), as_states(distribution.states).arguments()
    except Error as error:
        raise FormatError(f"{name!r} cannot be saved. {error}") from None
    return {**about, **more, **keys, **{k: v for k, v in meanings.items() if k not in keys}}


def finding_spec(finding: Any) -> Any:
    if isinstance(finding, Between):
        ends = {"low": finding.low, "high": finding.high}
        return {
            "between": {key: end for key, end in ends.items() if isfinite(end)} or {"low": "-inf"}
        }
    if isinstance(finding, Likelihood):
        return {"likelihood": {str(k): float(w) for k, w in finding.weights.items()}}
    if is_list(finding):
        return sorted(map(str, finding))
    if isinstance(finding, bool) or not isinstance(finding, Real):
        return str(finding)
    return int(finding) if isinstance(finding, Integral) else float(finding)


def finding_of(given: Any) -> Any:
    ((kind, inner),) = given.items() if isinstance(given, dict) and len(given) == 1 else [("", 0)]
    if kind == "between" and isinstance(inner, dict) and inner.keys() <= {"low", "high"}:
        return Between(*[None if inner.get(k) == "-inf" else inner.get(k) for k in ("low", "high")])
    return Likelihood(inner) if kind == "likelihood" and isinstance(inner, dict) else given


def as_spec(value: Any) -> Any:
    if isinstance(value, Distribution):
        arguments = value.arguments()
        if not vars(type(value)).get("kind"):
            raise FormatError(f"Its class, {type(value).__name__}, needs a `kind` of its own.")
        return {"kind": value.kind, **as_spec(arguments), **value.stated_experience()}
    return {key: as_spec(each) for key, each in value.items()} if isinstance(value, dict) else value


def from_document(document: Any) -> Any:
    if not isinstance(document, dict) or "metabn" not in document:
        raise FormatError(f"This is not a metabn model: it lacks the key metabn = {VERSION}.")
    if (version := document["metabn"]) not in (1, VERSION) or type(version) is not int:
        raise FormatError(
            f"It has the format version {version!r}, and this metabn reads up to {VERSION}. "
            "A newer file needs a newer metabn."
        )
    if document.get("unfinished"):
        raise Unfinished(document)
    _check_keys(document, _TOP)
    once = typed(document, "once", dict, {})
    specs = typed(document, "variables", dict, None) | once
    levels: dict[int, dict[str, Distribution]] = {}
    labels = {}
    for name, spec in specs.items():
        try:
            with forgiving(name) if version == 1 else nullcontext():
                distribution = with_meanings(from_spec(spec, _ABOUT), spec)
            levels.setdefault(typed(spec, "level", int, 0), {})[name] = distribution
            if (label := label_of(spec)) != Label():
                labels[name] = label
        except Error as error:
            raise type(error)(f"{name!r}: {error}") from None
    about = {key: typed(document, key, str, "") for key in ("title", "note")}
    contexts = typed(document, "contexts", list, [])
    scenarios = typed(document, "scenarios", dict, {})
    about["scenarios"] = {
        title: {name: finding_of(each) for name, each in typed(scenarios, title, dict, {}).items()}
        for title in scenarios
    }
    with forgiving("") if version == 1 else nullcontext():
        if "start" in document or once:
            if (
                contexts
                or about.pop("scenarios")
                or levels.keys() - {0}
                or once.keys() & document["variables"].keys()
            ):
                raise FormatError(
                    "A model over time has no levels, contexts, scenarios or repeated names."
                )
            own = levels.get(0, {})
            network: Any = DynamicNetwork(
                {name: each for name, each in own.items() if name not in once},
                start=_firsts(typed(document, "start", dict, {}), own),
                once={name: own[name] for name in once},
                labels=labels,
                **about,
            )
        elif not contexts and not any("level" in spec for spec in specs.values()):
            network = Network(levels.get(0, {}), labels=labels, **about)
        elif sorted(levels) == list(range(len(levels))):
            stacked, cases = [levels[number] for number in sorted(levels)], document.get("cases")
            network = Metanetwork(*stacked, contexts=contexts, cases=cases, labels=labels, **about)
        else:
            raise FormatError(
                f"Levels count up from 0 with no gaps, but these are {sorted(levels)}."
            )
    if isinstance(network, Network):
        network.recall = typed(document, "recall", bool, True)
    origin = origin_of(typed(document, "origin", dict, {}))
    network.origin = origin.within(network.graph) if isinstance(network, Network) else origin
    network.original = original_of(typed(document, "original", dict, {}))
    return network


def original_of(spec: Document) -> Original | None:
    if not spec:
        return None
    _check_keys(spec, ("format", "encoding", "lines"))
    text = "\n".join(map(str, typed(spec, "lines", list, None)))
    return Original(typed(spec, "format", str, None), text, typed(spec, "encoding", str, "utf-8"))


def _firsts(specs: Document, names: Collection[str]) -> dict[str, list[Distribution]]:
    found: dict[str, list[Distribution]] = {}
    for key, spec in specs.items():
        name = key if key in names else key.rpartition("[")[0]
        if key != (name if key in names else f"{name}[{len(found.get(name, ()))}]"):
            raise FormatError(
                f"`start` names {key!r}. It takes a variable, or its steps in order, as in 'X[0]'."
            )
        try:
            found.setdefault(name, []).append(from_spec(spec))
        except Error as error:
            raise type(error)(f"The start of {name!r}: {error}") from None
    return found


def origin_of(spec: Document) -> Origin:
    _check_keys(spec, Origin._fields)
    arcs, hidden, short = (typed(spec, key, list, []) for key in ("undecided", "hidden", "short"))
    if not all(type(arc) is list and len(arc) == 2 for arc in arcs):
        raise FormatError(f"'undecided' must be a list of [parent, child] pairs, not {arcs!r:.60}.")
    undecided = tuple([(str(a), str(b)) for a, b in arcs]) if "undecided" in spec else None
    rows = typed(spec, "rows", str, "")
    return Origin(undecided, tuple(map(str, hidden)), rows, tuple(map(str, short)))


def with_meanings(distribution: Distribution, spec: Document) -> Distribution:
    given = {key: typed(spec, key, list, []) for key in OF_STATES if key in spec}
    if given.keys() <= _signature(type(distribution)).parameters.keys():
        return distribution
    own = as_states(distribution.states)
    return distribution.with_states(States(own, **given | own.arguments()))


def from_spec(spec: Any, others: Collection[str] = ()) -> Distribution:
    if not isinstance(spec, dict):
        raise FormatError(f"Expected the keys of a distribution, not {spec!r:.60}.")
    family = family_of(kind := typed(spec, "kind", str, "table"))
    keys = _signature(family).parameters
    _check_keys(spec, [*keys, "kind", *Experience._fields, *others])
    for key, parameter in keys.items():
        if parameter.default is Parameter.empty and key not in spec:
            raise FormatError(f"A {kind} needs the key {key!r}.")
    arguments = {key: spec[key] for key in keys if key in spec and key != "cases"}
    for key in {"states", "parents", "selector", "knows"} & arguments.keys():
        names = [spec[key]] if isinstance(spec[key], str) and key != "states" else spec[key]
        if not isinstance(names, list) or not all(type(name) in (str, int) for name in names):
            raise FormatError(f"{key!r} must be a list of names in quotes, not {names!r:.60}.")
    arguments |= {key: from_spec(spec[key]) for key in family.nested}
    if "candidates" in arguments:
        depth = 1 if isinstance(spec["selector"], str) else len(spec["selector"])
        arguments["candidates"] = _candidates(spec["candidates"], depth)
    built = family(**arguments)
    if spec.keys().isdisjoint(Experience._fields):
        return built
    if built.parts or built.role != "chance" or type(built).refit is Distribution.refit:
        raise FormatError(f"A {kind} has no numbers of its own to fit, so it takes no `cases`.")
    return built.with_experience(Experience.of(spec))


def _candidates(specs: Any, depth: int) -> Any:
    if depth == 0 or not isinstance(specs, dict):
        return from_spec(specs)
    candidates = {}
    for state, spec in specs.items():
        try:
            candidates[state] = _candidates(spec, depth - 1)
        except Error as error:
            kind = TooLarge if isinstance(error, TooLarge) else FormatError
            raise kind(f"In the candidate {state!r}: {error}") from None
    return candidates


def label_of(spec: Document) -> Label:
    position = typed(spec, "position", list, [])
    numbers = [x for x in position if type(x) in (int, float) and abs(x) < 1e300 and isfinite(x)]
    if numbers != position or len(position) not in (0, 2):
        raise FormatError(f"'position' must be two numbers, not {position!r:.60}.")
    caption, note = (typed(spec, key, str, "") for key in ("caption", "note"))
    return Label(caption, note, (position[0], position[1]) if position else None)


def typed(spec: Document, key: str, kind: type, default: Any) -> Any:
    if type(value := spec.get(key, default)) is not kind:
        raise FormatError(f"{key!r} must be {_TYPES[kind]}, not {value!r:.60}.")
    return value


def _check_keys(spec: Document, known: Collection[str]) -> None:
    for key in spec:
        if key not in known:
            raise FormatError(f"The key {key!r} is unknown here. {suggestion(key, known)}")
