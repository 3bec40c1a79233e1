"""Any distribution, under other names."""

from collections.abc import Mapping

lazy from numpy.random import Generator

from metabn.model.columns import Column, Realised
from metabn.model.distribution import Distribution
from metabn.model.factor import Factor, Floats
from metabn.model.views import Linear, Lowering

Columns = Mapping[str, Column]


class Renamed(Distribution):
    """A bound distribution, whose parents go by other `names` where those are given."""

    free_parameters = 0

    def __init__(self, inner: Distribution, names: Mapping[str, str]) -> None:
        self.inner, self.names = inner, {name: names.get(name, name) for name in inner.parents}
        self.parents = tuple(self.names.values())
        for key in ("states", "domain", "scale", "ends", "measure", "sources", "draw_seconds"):
            setattr(self, key, getattr(inner, key))

    def own(self, columns: Columns) -> dict[str, Column]:
        return {name: columns[twin] for name, twin in self.names.items() if twin in columns}

    def log_density(self, own: Column, columns: Columns) -> Floats:
        return self.inner.log_density(own, self.own(columns))

    def draw(self, columns: Columns, count: int, rng: Generator) -> Column:
        return self.inner.draw(self.own(columns), count, rng)

    def realise(self, columns: Columns, sources: Floats, rng: Generator) -> Realised:
        return self.inner.realise(self.own(columns), sources, rng)

    def weigh(self, own: Column, columns: Columns, sources: Floats) -> Floats:
        return self.inner.weigh(own, self.own(columns), sources)

    def distance(self, own: Column, columns: Columns, sources: Floats) -> Floats:
        return self.inner.distance(own, self.own(columns), sources)

    def linear(self, columns: Columns) -> Linear:
        form = self.inner.linear(self.own(columns))
        return form._replace(slopes={self.names[name]: w for name, w in form.slopes.items()})

    def factors(self, child: int, lowering: Lowering) -> list[Factor]:
        ids = {name: lowering.ids[twin] for name, twin in self.names.items()}
        return self.inner.factors(child, Lowering(ids, lowering.sizes, lowering.known))
