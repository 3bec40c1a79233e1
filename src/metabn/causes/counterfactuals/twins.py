"""A variable as it would have been, beside the variable as it was."""

from collections.abc import Mapping
from contextlib import suppress

import numpy as np
from numpy.random import Generator

from metabn.errors import Intractable
from metabn.model import Column, Distribution, Floats, Linear, lenient, log
from metabn.model.columns import Realised
from metabn.model.families.equation.named import DISTRIBUTIONS
from metabn.model.parts.computed import Computed
from metabn.model.parts.picking import generator
from metabn.model.parts.renamed import Renamed

Columns = Mapping[str, Column]

_REACH, _HALVINGS = 38.0, 56  # of the search for a source


class Coupled(Computed):
    """A state that stays as it was unless a parent differs, and is otherwise drawn afresh.

    That is the only way there is, if it is random for just one combination of its parents.
    """

    free_parameters = 0

    def __init__(self, name: str, twin: Renamed) -> None:
        self.name, self.twin, self.states = name, twin, twin.states
        self.parents = tuple(dict.fromkeys([name, *twin.inner.parents, *twin.parents]))

    def is_same(self, columns: Columns) -> Column:
        same = np.ones((), bool)
        for name, twin in self.twin.names.items():
            same = same & (columns[name] == columns[twin])
        return same

    def log_rows(self, columns: Columns) -> Floats:
        kept = log(1.0 * (columns[self.name][..., None] == np.arange(len(self.states))))
        return np.where(self.is_same(columns)[..., None], kept, self.twin.log_rows(columns))


class Carried(Distribution):
    """A number that keeps the noise that it had."""

    free_parameters, measure = 0, None

    def __init__(self, name: str, twin: Renamed) -> None:
        self.name, self.twin, self.scale, self.ends = name, twin, twin.scale, twin.ends
        self.parents = tuple(dict.fromkeys([name, *twin.inner.parents, *twin.parents]))
        self.draw_seconds = twin.draw_seconds * (3 if twin.inner.is_gaussian else 2 * _HALVINGS)

    def log_density(self, own: Column, columns: Columns) -> Floats:
        raise Intractable("It has no density.")

    def draw(self, columns: Columns, count: int, rng: Generator) -> Column:
        return self.realise(columns, rng.standard_normal((1, count)), rng)[0]

    def linear(self, columns: Columns) -> Linear:
        was, now = self.twin.inner.linear(columns), self.twin.linear(columns)
        own = Linear(0.0, 0.0, {self.name: 1.0})
        if (seen := columns.get(self.name)) is not None:
            own = Linear(self.scale.score(seen) if self.scale else seen, 0.0, {})
        noisy = np.asarray(was.sd) > 0  # where it was not, nothing is known of its noise
        noise = own.plus(was._replace(sd=0.0).times(-1.0))
        ratio = noisy * now.sd / np.where(noisy, was.sd, 1)
        ratio = ratio * _sign(self.twin.inner, columns) * _sign(self.twin, columns)
        return now._replace(sd=now.sd * ~noisy).plus(noise.times(ratio))

    def realise(self, columns: Columns, sources: Floats, rng: Generator) -> Realised:
        with suppress(Intractable):
            form = self.linear(columns)
            scores = form.mean + form.sd * sources[0]
            return self.scale.value(scores) if self.scale else scores, np.zeros(())
        with lenient():
            low, high = self._span(columns, sources[0].shape, rng)
            wide = high - low > 1e-9
            within = DISTRIBUTIONS["truncnormal"].at(
                sources[0], 0.0, 1.0, low, np.where(wide, high, low + 1)
            )
        return self.twin.realise(columns, np.where(wide, within, low)[None], rng)

    def _span(self, columns: Columns, shape: tuple[int, ...], rng: Generator) -> list[Floats]:
        """The least and the greatest source that give the value that it had."""
        shape = np.broadcast_shapes(shape, *[columns[name].shape for name in self.parents])

        def value(sources: Floats) -> Floats:
            return self.twin.inner.realise(columns, sources[None], rng)[0]

        signs, ends = np.where(value(np.full(shape, 5.0)) < value(np.full(shape, -5.0)), -1, 1), []
        for is_short in (np.less, np.less_equal):
            end, step = np.zeros(shape), _REACH
            for _ in range(_HALVINGS):
                short = is_short(signs * value(end), signs * columns[self.name])
                end += np.where(short, step := step / 2, -step)
            ends.append(end)
        return ends


def _sign(linear: Distribution, columns: Columns) -> Floats:
    """Whether it rises or falls with its noise, which a negative factor turns round."""
    given = {name: np.asarray(columns.get(name, 0.0)) for name in linear.parents}
    shape = np.broadcast_shapes((1,), *[each.shape for each in given.values()])
    low, high = (
        linear.realise(given, np.full((1, *shape), z), generator(0))[0] for z in (-30.0, 30.0)
    )
    return np.where(high < low, -1.0, 1.0).reshape(
        shape if any(x.ndim for x in given.values()) else ()
    )
