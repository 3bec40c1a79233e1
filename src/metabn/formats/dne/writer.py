"""Writing Netica DNE."""

from collections.abc import Container, Sequence

from metabn.formats.equivalents import as_tables, cases_of, decides_or_values, numbers_of
from metabn.formats.names import Names, identifier, is_unnamed
from metabn.formats.numbers import write_nested
from metabn.formats.source import quote
from metabn.model import States, as_states
from metabn.network import Network
from metabn.spelling import PLAIN

_LONGEST = 30  # characters in a name


def write(network: Network, only: Container[str] | None = None, read: Network | None = None) -> str:
    tables = as_tables(network, "DNE", but=decides_or_values)
    names = Names(network, "DNE", spelling, spelling, read, counts=True)
    lines = ["// ~->[DNET-1]->~", "", f"bnet {spelling(network.title or 'unknown')} {{"]
    lines += _texts(network.title, network.note)
    if any(label.position for label in network.labels.values()):
        lines.append("visual V1 {\n  };")
    for name in [name for name in network.graph.order if only is None or name in only]:
        each, label = network[name], names.label(name)
        fields = [f"kind = {each.role.replace('chance', 'nature').upper()};"]
        if each.states:
            fields += _states(as_states(each.states), names.states[name])
        else:
            fields.append("discrete = FALSE;")
        fields.append(f"parents = ({', '.join(names.of(each.parents))});")
        if each.role != "decision":
            chance, key = ("CHANCE", "probs") if name in tables else ("DETERMIN", "functable")
            numbers = write_nested(numbers_of(network, name, tables), ", ")
            fields += [f"chance = {chance};", f"{key} = {numbers};"]
            fields += [f"numcases = {text};" for text in [cases_of(network, name, ", ")] if text]
        fields += _texts(label.caption, label.note)
        if at := label.position:
            fields.append(f"visual V1 {{center = ({round(at[0])}, {round(at[1])});}};")
        lines += ["", f"node {names[name]} {{", *[f"  {field}" for field in fields], "  };"]
    return "\n".join([*lines, "};", ""])


def _states(states: States, names: Sequence[str]) -> list[str]:
    spelt = tuple(map(float, states)) if all(map(PLAIN.fullmatch, states)) else ()
    levels = [str(x).replace("inf", "INFINITY") for x in states.edges or states.values or spelt]
    lists = {
        "states": () if is_unnamed(names) else names,
        "statetitles": list(map(quote, states.captions)) if any(states.captions) else (),
        "levels": levels,
    }
    fields = [f"{key} = ({', '.join(each)});" for key, each in lists.items() if each]
    kind = f"discrete = {'FALSE' if states.edges else 'TRUE'};"
    return [kind, *(fields or [f"numstates = {len(names)};"])]


def _texts(title: str, comment: str) -> list[str]:
    texts = {"title": title, "comment": comment}
    return [f"{key} = {quote(text)};" for key, text in texts.items() if text]


def spelling(name: str) -> str:
    return identifier(name)[:_LONGEST]
