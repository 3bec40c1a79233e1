"""What a model has that another program's format has no place for."""

from metabn.model import as_states
from metabn.network import Network

_HOLDERS = {
    "scenarios": {"xdsl"},
    "captions of states": {"dne"},
    "values of states": {"dne", "net"},
    "edges of states": {"dne", "net"},
    "captions": {"xdsl", "net", "dne", "xmlbif"},
    "notes": {"xdsl", "net", "dne", "xmlbif"},
}


def left_behind(network: Network, format: str) -> list[str]:
    original, labels = network.original, network.labels.values()
    both = [
        f"the {'values' if format == 'dne' or rises else 'edges'} of {name!r}"
        for name, each in network.items()
        if format in ("dne", "net") and (states := as_states(each.states)).edges
        for rises in [states.edges[0] <= states.edges[-1]]
        if states.values or (format == "net" and not rises)
    ]
    if not network.recall and len(network.model.decisions) > 1:
        both.append("that decisions forget (recall=False)")
    if original and original.format == format:
        return both
    present = {"scenarios"} if network.scenarios else set()
    for each in network.values():
        if each.kind != "bins":
            present |= {f"{key} of states" for key in as_states(each.states).arguments()}
    if original:
        present |= {"captions"} if any(each.caption for each in labels) else set()
        present |= {"notes"} if network.note or any(each.note for each in labels) else set()
    lost = [what for what, holders in _HOLDERS.items() if what in present and format not in holders]
    carried = {"experience", "numcases"} if format in ("dne", "net") else set()
    return (
        both + lost + [w for w in (original.left_behind() if original else []) if w not in carried]
    )
