"""What the discrete families that compute their rows have in common."""

from abc import abstractmethod
from collections.abc import Mapping

import numpy as np
lazy from numpy.random import Generator

from metabn.model.columns import Column
from metabn.model.distribution import Distribution
from metabn.model.factor import Floats
from metabn.model.parts.picking import pick_each


class Computed(Distribution):
    """A family gives `log_rows`, and gets its density and draws from that."""

    @abstractmethod
    def log_rows(self, columns: Mapping[str, Column]) -> Floats: ...

    def log_density(self, own: Column, columns: Mapping[str, Column]) -> Floats:
        rows = self.log_rows(columns)
        return rows[(*np.indices(rows.shape[:-1], sparse=True), own)]

    def draw(self, columns: Mapping[str, Column], count: int, rng: Generator) -> Column:
        return pick_each(np.broadcast_to(self.log_rows(columns), (count, len(self.states))), rng)
