"""Fitting a metanetwork: for each variable, one candidate for each group of contexts."""

from collections.abc import Callable, Collection, Mapping, Sequence
from copy import copy

import numpy as np

from metabn.errors import DataError, ModelError
from metabn.graph.origin import Origin
from metabn.inference.batch.completing import filled, roughly_filled
from metabn.learning.cases import Cases
from metabn.learning.parameters.estimation import Estimator, Settings, summary
from metabn.learning.parameters.templates import template
from metabn.learning.sites.differences import describe
from metabn.learning.sites.variants import Variants, variants
from metabn.meta.learned import check_combinations, context_tables, group_name
from metabn.meta.metanetwork import Metanetwork
from metabn.model import Column, Distribution, Model, Rows, Variable, is_unknown
from metabn.model.families.switch import Switch
from metabn.model.families.table import Table
from metabn.model.parts.picking import generator, row_of
from metabn.network import Network
from metabn.progress import Progress

Parents = Mapping[str, Sequence[str]]

_MOST_REGIMES = 50
_ROUNDS = 3  # of filling the gaps, where there are any


class Grouper:
    """The contexts of some rows, numbered in the order of their values."""

    def __init__(
        self,
        variables: Mapping[str, Variable],
        block: Rows[str],
        contexts: Sequence[str],
        settings: Settings,
    ) -> None:
        self.variables, self.block, self.settings = variables, block, settings
        self.columns = [variables[name] for name in contexts]
        check_combinations(self.columns)
        self.shape = [len(column.states) for column in self.columns]

    def numbered(self, whole: Rows[str]) -> tuple[Column, Column]:
        """The combinations that occur, and each row's place among them."""
        codes = row_of([whole.columns[column.name] for column in self.columns], self.shape)
        seen, places = np.unique(codes, return_inverse=True)
        return seen.astype(np.intp), places

    def groups(self, blank: Mapping[str, Distribution], whole: Rows[str]) -> dict[str, Variants]:
        """A variable is judged by the rows in which it was seen, with its parents filled in."""
        seen, places = self.numbered(whole)
        estimator = Estimator(Model(blank), Cases([whole]), self.settings)
        pooled, found = estimator.run(informed=False).model, {}
        with Progress("Grouping contexts") as progress:
            for v, prior in estimator.priors.items():
                name, distribution = pooled.names[v], pooled.distributions[v]
                rows = np.flatnonzero(~is_unknown(self.block.columns[name]))
                family = whole.knowing([*distribution.parents, name])[rows]
                if len(rows):
                    found[name] = variants(
                        name, distribution, prior, family, places[rows], len(seen), len(blank)
                    )
                progress.update(len(found), len(estimator.priors))
        return found

    def fitted(
        self,
        blank: Mapping[str, Distribution],
        groups: Mapping[str, Variants],
        whole: Rows[str],
        rough: bool,
    ) -> Metanetwork:
        """A `rough` fit takes the filled rows for true; a final one uses EM."""
        seen, places = self.numbered(whole)
        shares = np.zeros(self.shape)
        shares.flat[seen] = np.bincount(places, whole.weights) + 1e-3
        lower, hard, soft = dict(blank), {}, {}
        block = whole if rough else self.block
        columns = dict(block.columns)
        placed = ~np.any([is_unknown(columns[column.name]) for column in self.columns], axis=0)
        selectors = {
            name: self._selector(name) for name, each in groups.items() if each.labels.any()
        }
        for name, selector in selectors.items():
            labels, beliefs = groups[name][:2]
            contexts = self._contexts(seen)
            states = [
                group_name([c for c, own in zip(contexts, labels, strict=True) if own == number])
                for number in range(beliefs.shape[1])
            ]
            lower[name] = Switch(selector, {state: copy(blank[name]) for state in states})
            hard[selector] = self._selector_table(np.eye(len(states))[labels], seen, states)
            soft[selector] = self._selector_table(beliefs, seen, states)
            columns[selector] = np.where(placed, labels[places], -1)
        above = context_tables(self.columns, shares)
        model = Model({**lower, **above, **hard})
        imagined = {}
        for name, selector in selectors.items():
            if rows := groups[name].imagined:
                values = {model.ids[key or selector]: each for key, each in rows.columns.items()}
                imagined[model.ids[name]] = rows.with_columns(values)
        strengths = {
            model.ids[name]: each.strength
            for name, each in groups.items()
            if each.strength is not None
        }
        fixed = range(len(lower), len(model.names))
        estimator = Estimator(
            model,
            Cases([block.with_columns(columns)]),
            self.settings,
            fixed,
            strengths,
            imagined,
        )
        if estimator.uses_em and self.settings.prior is None:
            chosen = {selector: groups[name].labels[places] for name, selector in selectors.items()}
            run = estimator.from_filled(
                block.with_columns(columns), whole.with_columns(whole.columns | chosen)
            )
        else:
            run = estimator.run(informed=False)
        predictive = dict(
            zip(
                lower, (run.model if rough else estimator.finished(run)).distributions, strict=False
            )
        )
        network = Metanetwork(
            predictive, {**above, **soft}, contexts=list(above), cases=estimator.survey.weight
        )
        network.report = summary(estimator, run)
        network.origin = Origin(rows="" if rough else Cases([self.block]).survey().digest)
        return network

    def _contexts(self, seen: Column) -> list[tuple[str, ...]]:
        places = np.transpose(np.unravel_index(seen, self.shape)).tolist()
        return [
            tuple([c.states[i] for c, i in zip(self.columns, at, strict=True)]) for at in places
        ]

    def _selector(self, name: str) -> str:
        return unused(f"{name} variant", self.variables)

    def _selector_table(self, beliefs: Column, seen: Column, states: list[str]) -> Table:
        rows = np.tile(beliefs.mean(axis=0), (int(np.prod(self.shape)), 1))
        rows[seen] = beliefs
        parents = [column.name for column in self.columns]
        return Table(rows.reshape(*self.shape, -1), states=states, parents=parents)


def unused(name: str, taken: Collection[str]) -> str:
    while name in taken:
        name += "'"
    return name


def blank_of(
    variables: Mapping[str, Variable],
    parents: Parents,
    given: Mapping[str, Distribution] | None = None,
) -> dict[str, Distribution]:
    """The `given` families, or else the plainest. A choice among lines becomes one line."""
    blank = {
        name: template(variables[name], [variables[p] for p in each])
        if not given or (given[name].selectors and not isinstance(given, Network))
        else given[name]
        for name, each in parents.items()
    }
    for name, each in blank.items():
        if each.selectors or not (each.static or each.compares_contexts):
            raise ModelError(
                "Contexts are compared on tables, Gaussians, softmaxes and regressions such as "
                f"logits, and {name!r} is a {each.kind}. "
                "Fit the network's graph instead, or give the family a `log_marginal`."
            )
    return blank


def by_context(
    variables: Mapping[str, Variable],
    parents: Parents,
    block: Rows[str],
    contexts: Sequence[str],
    settings: Settings,
    network: Mapping[str, Distribution] | None = None,
    whole: Rows[str] | None = None,
) -> Metanetwork:
    """`whole` is the block with its gaps well filled, if that has been done already."""
    if absent := [name for name in parents if name not in block.columns]:
        raise ModelError(
            f"To compare contexts, every variable needs a column, and {absent[0]!r} has none."
        )
    grouper, blank = (
        Grouper(variables, block, contexts, settings),
        blank_of(variables, parents, network),
    )
    if whole is None:
        rng = generator(settings.seed)
        whole = roughly_filled(block, rng)
        for _ in range(_ROUNDS if len(block.complete) < len(block.columns) else 0):
            rough = grouper.fitted(blank, grouper.groups(blank, whole), whole, rough=True)
            whole = filled(rough.model, block, whole, settings.memory, rng)
    result = grouper.fitted(blank, grouper.groups(blank, whole), whole, rough=False)
    result.report.empty_cells = sum(int(is_unknown(each).sum()) for each in block.columns.values())
    describe(result, whole)
    return result


def by_regime(
    variables: Mapping[str, Variable],
    parents: Parents,
    block: Rows[str],
    count: int,
    settings: Settings,
    network: Network | None = None,
    search: Callable[[Rows[str], Variable], Parents] | None = None,
) -> Metanetwork:
    """EM finds the regimes. Rows then take one at random, to see what really differs between them.

    `search` gives a better graph, for rows that have a column for the regime.
    """
    if count > min(_MOST_REGIMES, max(2, block.size // 10)):
        raise DataError(
            f"There may be one regime for every ten rows, and {_MOST_REGIMES} at most; not {count}."
        )
    regime = Variable(unused("regime", variables), tuple(str(i + 1) for i in range(count)))
    variables, rng = {**variables, regime.name: regime}, generator(settings.seed)
    whole = roughly_filled(block, rng)
    whole.columns[regime.name] = np.zeros(block.size, np.intp)
    labels = dict.fromkeys(parents, np.arange(count))
    for final in (False, False, True):
        blank = blank_of(variables, parents, network)
        lower = dict(blank)
        for name, each in labels.items():
            if each.any():
                options = [copy(blank[name]) for _ in range(each.max() + 1)]
                lower[name] = Switch(
                    regime.name, {s: options[i] for s, i in zip(regime.states, each, strict=True)}
                )
        start = Metanetwork(lower, {regime.name: template(regime, [])})
        model = start.model
        if informed := whole.columns[regime.name].any():
            model = Estimator(model, Cases([whole]), settings).run(informed=False).model
        estimator = Estimator(
            model, Cases([block]), settings._replace(restarts=0) if informed else settings
        )
        run = estimator.run(bool(informed))
        if not final:
            whole = filled(run.model, block, whole, settings.memory, rng)
            parents = search(whole, regime) if search else parents
            grouper = Grouper(variables, block, [regime.name], settings)
            seen, groups = (
                grouper.numbered(whole)[0],
                grouper.groups(blank_of(variables, parents, network), whole),
            )
            places = np.searchsorted(seen, np.arange(count)).clip(max=len(seen) - 1)
            labels = {name: each.labels[places] for name, each in groups.items()}
    result = start.with_model(estimator.finished(run), summary(estimator, run))
    result.origin = estimator.origin(result.origin)
    result.report.notes = []  # that the regimes are hidden is the point
    describe(result, whole)
    return result
