"""Finding a graph for rows that may have gaps and contexts."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from metabn.inference.batch.completing import filled, roughly_filled
from metabn.learning.cases import Cases
from metabn.learning.parameters.choosing import chosen_family, scores_of
from metabn.learning.parameters.estimation import Estimator, Settings
from metabn.learning.parameters.hurdles import with_hurdles
from metabn.learning.parameters.templates import template
from metabn.learning.sites.candidates import Grouper, blank_of
from metabn.learning.structure.constraints import Constraints, Knowledge
from metabn.learning.structure.directions import short_of_parents, undecided
from metabn.learning.structure.orderings import search_orderings
from metabn.learning.structure.scores import Scores, members
from metabn.learning.structure.widening.families import MOST_ROWS, widened
from metabn.learning.structure.widening.weighing import Weigher
from metabn.model import Column, Distribution, Model, Rows, Variable, is_unknown
from metabn.model.parts.picking import generator
lazy from metabn.learning.structure.classic import pc, tree

_MANY_NUMBERS = 20

METHODS = {
    "auto": "A search over orderings",
    "pc": "PC-stable",
    "chow-liu": "Chow and Liu's tree",
    "tan": "A tree-augmented naive Bayes",
}


class Strategy(NamedTuple):
    method: str
    score: str
    knowledge: Knowledge
    target: str | None
    alpha: float
    restarts: int


class Found(NamedTuple):
    parents: dict[str, list[str]]
    blank: dict[str, Distribution]  # the family that scored best for each variable
    undecided: list[tuple[str, str]]
    score: float
    whole: Rows[str]  # the rows, with their gaps filled
    short: tuple[str, ...] = ()  # the variables that a limit left short of parents


class Finder:
    """Variables are searched in the order of their names, so that of the columns cannot matter."""

    def __init__(
        self,
        variables: Mapping[str, Variable],
        contexts: Sequence[str],
        strategy: Strategy,
        settings: Settings,
    ) -> None:
        self.variables, self.contexts = variables, contexts
        self.strategy, self.settings = strategy, settings
        self.names = sorted(name for name in variables if name not in contexts)

    def find(self, block: Rows[str], whole: Rows[str] | None = None) -> Found:
        """In turn: search, group the contexts, and draw the gaps anew from the model so far."""
        settings = self.settings
        rng = generator(settings.seed)
        gappy = whole is None and any(is_unknown(each).any() for each in block.columns.values())
        whole = whole or roughly_filled(block, rng)
        grouper = Grouper(self.variables, block, self.contexts, settings) if self.contexts else None
        groups: dict[str, Column] = {}
        for _ in range(3 if gappy else 2 if grouper else 0):
            found = self.search(whole, grouper, groups, min(1, self.strategy.restarts))
            if grouper:
                blank = blank_of(self.variables, found.parents, found.blank)
                variants = grouper.groups(blank, whole)
                groups = {name: each.labels for name, each in variants.items() if each.labels.any()}
            if gappy:
                if grouper:
                    model = grouper.fitted(blank, variants, whole, rough=True).model
                else:
                    model = Estimator(Model(found.blank), Cases([whole]), settings).run(False).model
                whole = filled(model, block, whole, settings.memory, rng)
            elif not groups:
                break
        # Groups are further parents to choose from, which makes for more local optima.
        return self.search(
            whole, grouper, groups, self.strategy.restarts * (4 if groups else 1), block
        )

    def search(
        self,
        whole: Rows[str],
        grouper: Grouper | None,
        groups: Mapping[str, Column],
        restarts: int,
        widening: Rows[str] | None = None,
    ) -> Found:
        """Each known grouping of the contexts is offered to every variable as one more parent.

        `widening` holds the rows as they were seen. Without it, only the clear parents are sought.
        """
        names, strategy = self.names, self.strategy
        variables = [self.variables[name] for name in names]
        rows, own = whole, [0] * len(names)
        if grouper:
            groupings, own = _groupings(grouper, whole, groups, names)
            variables += groupings
            rows = whole.with_columns(whole.columns | {v.name: c for v, c in groupings.items()})
        columns = [scores_of(each, rows) for each in variables]
        scores = Scores(variables, columns, strategy.score if strategy.method == "auto" else "bic")
        rules = Constraints(names, strategy.knowledge, len(variables) - len(names))
        target, hub = None if strategy.target is None else rules.id(strategy.target), None
        every = strategy.score == "auto"
        if strategy.method == "pc":
            masks = pc(scores, rules, own, strategy.alpha)
        elif strategy.method != "auto":
            masks = tree(scores, rules, own, target)
        else:
            rules.spare(target)
            masks = search_orderings(scores, rules, restarts, self.settings.seed)
            hub = _hub(variables, masks, rules) if widening and every and target is None else None
            if hub is not None:
                rules.spare(hub)
                masks = search_orderings(scores, rules, restarts, self.settings.seed)
        if widening and strategy.method == "auto" and (every or target is not None):
            some = np.linspace(0, whole.size - 1, min(whole.size, MOST_ROWS)).astype(np.intp)
            known = {name: widening.known(name)[some] for name in names}
            weigher = Weigher(variables, rows[some], known, rules, self.settings.ordered)
            blank = widened(weigher, masks, target, hub, every)
        else:
            blank = {}
            for each, mask in zip(variables, masks, strict=False):
                above = [variables[u] for u in members(mask & rules.ordinary)]
                blank[each.name] = (
                    template(each, above) if each.states else chosen_family(each, above, whole)
                )
        blank = with_hurdles(blank, self.variables, whole) if widening else blank
        parents = {name: sorted(each.parents) for name, each in blank.items()}
        score = sum(map(scores.of, range(len(names)), masks))
        if not widening:  # only the last search of all has its directions judged
            return Found(parents, blank, [], score, whole)
        stated = Constraints(names, strategy.knowledge, len(variables) - len(names))
        is_free = target is None and hub is None
        judge = Scores(variables, columns, "bic") if scores.bayesian else scores
        most = 0 if strategy.method in ("chow-liu", "tan") else rules.most
        short = tuple([names[v] for v in short_of_parents(masks, judge, rules, most)])
        open_arcs = undecided(parents, masks, judge, stated, is_free)
        return Found(parents, blank, open_arcs, score, whole, short)


def _groupings(
    grouper: Grouper, whole: Rows[str], groups: Mapping[str, Column], names: Sequence[str]
) -> tuple[dict[Variable, Column], list[int]]:
    """Each distinct grouping of the contexts as a column, and each variable's own as a mask."""
    seen, places = grouper.numbered(whole)
    numbers, own = {tuple(range(len(seen))): 0}, [0] * len(names)
    for name, labels in groups.items():
        number = numbers.setdefault(tuple(np.resize(labels, len(seen)).tolist()), len(numbers))
        own[names.index(name)] = 1 << len(names) + number
    columns = {
        Variable(f"\0{i}", tuple(map(str, range(max(each) + 1)))): np.array(each)[places]
        for each, i in numbers.items()
    }
    return columns, own


def _hub(variables: Sequence[Variable], masks: Sequence[int], rules: Constraints) -> int | None:
    """A category above many numbers, among many more.

    Each child's small misfit would add to its certainty, so it is better their child.
    """
    numbers = [v for v in range(rules.count) if not variables[v].states]
    if len(numbers) < _MANY_NUMBERS or rules.most < len(numbers) or any(rules.tiers):
        return None
    free = [
        v
        for v in range(rules.count)
        if 1 < len(variables[v].states) <= 12 and not variables[v].family
    ]
    free = [v for v in free if all(rules.allowed[v] >> u & 1 for u in numbers)]
    count, hub = max(((sum(masks[u] >> v & 1 for u in numbers), v) for v in free), default=(0, 0))
    return hub if count >= 3 else None
