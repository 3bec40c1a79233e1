"""What the parts of GeNIe's files mean, for saving into one."""

from html import unescape

from metabn.formats.kept.merging import VARIABLE, Changes, Dialect, set_attribute
from metabn.formats.kept.parts import Part, elements, keyed
from metabn.formats.names import identifier
from metabn.formats.xdsl.writer import LOOKS

_DEFINING = {"state", "parents", "probabilities", "resultingstates", "strengths", "parameters"}
_DEFINING |= {"utilities", "definition", "weights", "expression"}
_OURS = _DEFINING | {"smile", "nodes", "cases", "case", "evidence", "softevidence", "extensions"}
_OURS |= {"genie", "node", "name", "position", "comment"}
_OUR_ATTRIBUTES = {"id", "name", "node", "state", "version", "app"}
_SUBJECTS = {
    "node": "id",
    "state": "id",
    "case": "name",
    "evidence": "node",
    "softevidence": "node",
}


def _identify(part: Part, holder: Part) -> tuple[str, str]:
    if holder.word == "nodes":
        return VARIABLE, _value(part, "id")
    return part.word, _value(part, _SUBJECTS[part.word]) if part.word in _SUBJECTS else ""


def _value(part: Part, attribute: str) -> str:
    return unescape(part.attributes().get(attribute, "")[1:-1])


def _is_ours(part: Part) -> bool:
    if part.word in _OURS or part.key[0] == VARIABLE:
        return part.word in ("smile", "genie") or part.attributes().keys() <= _OUR_ATTRIBUTES
    return part.head in LOOKS


def _prepare(root: Part, changes: Changes) -> None:
    networks = changes.before, changes.after
    kinds = {name: each for network in networks for name, each in network.items()}
    for network in networks:  # bins are written within their parent
        bins = [
            name for name in changes.touched if name in network and network[name].kind == "bins"
        ]
        changes.touched |= {network[name].parents[0] for name in bins}
    gone = {*changes.before}.difference(changes.spelt(identifier))
    totals = {part.key[1] for part in root.walk() if part.word in ("mau", "maux")}
    utilities = {name for name, each in kinds.items() if each.role == "utility"}
    if totals and utilities & changes.redefined:  # our utilities hold those weights already
        changes.touched |= utilities
        changes.redefined |= utilities
        changes.dropped.add("the nodes that weigh utilities, whose weights are now in the tables")
        gone |= totals - utilities
    rejects = _value(root.children[0], "rejectoutliers") == "true"
    for part in root.walk():
        part.children = [each for each in part.children if not (gone and gone & _mentions(each))]
        if rejects and part.key[0] == VARIABLE and part.key[1] in changes.redefined:
            for definition in part.children:  # the old bounds would cut the new equation
                set_attribute(definition, "lower", None)
                set_attribute(definition, "upper", None)


def _mentions(part: Part) -> set[str]:
    own = {part.key[1]} if part.key[0] in (VARIABLE, "node") else set()
    return own | {_value(part, key) for key in ("node", "parent", "child")}


DIALECT = Dialect(
    lambda text: keyed(elements(text), _identify), _DEFINING, ("costs", "cost"), _is_ours, _prepare
)
