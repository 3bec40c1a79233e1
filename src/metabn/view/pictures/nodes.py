"""What is known of each node before it is drawn, in any format."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from metabn.model import Between, Distribution, Findings, Label, Likelihood, as_states
from metabn.view.pictures.beliefs import Belief, BeliefSource


@dataclass
class Node:
    name: str
    kind: str = "bare"  # with no numbers; or discrete, continuous, decision or utility
    parents: tuple[str, ...] = ()
    selectors: tuple[str, ...] = ()  # the parents that select it from a higher level
    level: int = 0
    label: Label = field(default_factory=Label)
    states: tuple[str, ...] = ()
    candidates: tuple[str, ...] = ()
    belief: Belief = field(default_factory=lambda: Belief())
    prior: Belief = field(default_factory=lambda: Belief())
    mark: str = ""  # given or forced; in a question about paths, also asked
    blocks: bool = False
    sheet: int = 0

    @property
    def title(self) -> str:
        return self.label.caption or self.name


def nodes_of(
    source: BeliefSource, given: Findings | None = None, do: Findings | None = None
) -> tuple[list[Node], list[str]]:
    """The nodes in this situation, and the sentences that go below them."""
    net, levels = source.net, source.levels
    now = source.given(given, do)
    marks = {str(name): "given" for name in given or ()} | {str(n): "forced" for n in do or ()}
    nodes, labels = [], told_apart(net.labels, net)
    sheets = net.original.sheets if net.original else {}
    for (name, each), belief, prior in zip(net.items(), now.nodes, source.prior.nodes, strict=True):
        ordinary = "discrete" if each.states else "continuous"
        switch = source.switches.get(name)
        node = Node(
            name,
            ordinary if each.role == "chance" else each.role,
            each.parents,
            tuple(s for s in each.selectors if levels[s] > levels[name]),
            levels[name],
            labels.get(name, Label()),
            as_states(each.states).shown,
            candidates_of(switch) if switch else (),
            belief,
            prior if marks else {},
            marks.get(name, ""),
            sheet=sheets.get(name, 0),
        )
        nodes.append(node)
    return nodes, [*sentence("Given", given), *sentence("Forced", do), *now.notes]


def told_apart(labels: Mapping[str, Label], names: Iterable[str]) -> dict[str, Label]:
    """A caption that several variables share gets the name of each."""
    uses = Counter(labels[name].caption or name if name in labels else name for name in names)
    return {
        name: each._replace(caption=f"{each.caption} ({name})")
        if uses[each.caption] > 1 and each.caption != name
        else each
        for name, each in labels.items()
    }


def candidates_of(switch: Distribution) -> tuple[str, ...]:
    """Their names; and their parents, if the selector picks a structure and not just numbers."""
    differ = len({frozenset(each.parents) for each in switch.options}) > 1
    return tuple(
        (key if isinstance(key, str) else ", ".join(key))
        + (f" ← {', '.join(each.parents)}" if differ and each.parents else "")
        for key, each in switch.candidates.items()
    )


def sentence(start: str, findings: Mapping[Any, Any] | None) -> list[str]:
    words = [f"{name} {_words(finding)}" for name, finding in (findings or {}).items()]
    return [f"{start} {'; '.join(words)}."] if words else []


def _words(finding: object) -> str:
    if isinstance(finding, Between):
        return f"between {finding.low:g} and {finding.high:g}"
    if isinstance(finding, Likelihood):
        return "weighted " + ", ".join(f"{s}: {w}" for s, w in finding.weights.items())
    if isinstance(finding, set | frozenset | list | tuple):
        return "= " + " or ".join(sorted(map(str, finding)))
    return f"= {finding}"
