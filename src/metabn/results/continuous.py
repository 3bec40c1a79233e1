"""The posterior of a continuous variable."""

from collections.abc import Callable
from itertools import pairwise
from math import ceil, floor, inf, isnan
from numbers import Real
from typing import Any

import numpy as np
lazy import pandas as pd

from metabn.errors import EvidenceError, TooFewSamples, UnknownName
from metabn.model import Floats, Model, Variable
from metabn.reporting import Report, amount, bars, with_error
from metabn.results.mixture import Mixture, Tail
from metabn.results.posterior import (
    FlatMarginals,
    Marginals,
    Posterior,
    Provenance,
    Sampled,
    Series,
    note_on,
)

_QUANTILES = (0.025, 0.25, 0.5, 0.75, 0.975)
_BINS = 10
_MOST_COUNTS = 24  # that get a bar each
_RARE = 0.01  # a tail below this is always looked at afresh
_FEWEST_BEYOND = 10  # cases past a sampled quantile

Sharpen = Callable[[Tail, float], Mixture]  # the same posterior, with a tail known to this share


class ContinuousPosterior(Posterior):
    """A mixture of Gaussians, or weighted points. A figure that is not exact has a `stderr`."""

    __slots__ = ("_figures", "_sharpen", "mixture")

    def __init__(
        self,
        variable: Variable,
        mixture: Mixture,
        source: Provenance,
        sharpen: Sharpen | None = None,
    ) -> None:
        self._variable, self._values, self._source, self.mixture = variable, [], source, mixture
        self._sharpen = sharpen
        self._figures: dict[tuple[str, float], float] = {}

    @property
    def mean(self) -> float:
        if not self.mixture.finite:
            raise TooFewSamples(
                f"The tail of {self.name!r} is so heavy that it has no mean, or none that can be "
                "found. Use its quantiles."
            )
        return self.mixture.mean

    @property
    def sd(self) -> float:
        """It is infinite if the tail is too heavy for a variance."""
        return self.mixture.sd if self.mixture.finite == 2 else inf

    def cdf(self, x: float) -> float:
        """The probability of `x` or less."""
        if not isinstance(x, Real) or isnan(x):
            raise EvidenceError(f"The cdf takes a number, not {x!r}.")
        return self.mixture.cdf(x) if self.exact else self._figure(self._cdf, x)

    def quantile(self, q: float) -> float:
        """The least value whose cdf reaches `q` (value at risk)."""
        if not isinstance(q, Real) or not 0 <= q <= 1:
            raise EvidenceError(f"A quantile is between 0 and 1, not {q!r}.")
        found, scale = self._unrounded(q), self._variable.scale
        if not (scale and scale.is_whole and abs(found) < inf):
            return found
        return float(round(found)) if self.exact else self._sampled(round(found), found.stderr)

    def _unrounded(self, q: float) -> float:
        return self.mixture.quantile(q) if self.exact else self._figure(self._quantile, q)

    def tail_mean(self, q: float) -> float:
        """The mean above the quantile `q` (expected shortfall)."""
        if not isinstance(q, Real) or not 0 <= q < 1:
            raise EvidenceError(f"A tail starts at a quantile of 0 or more and below 1, not {q!r}.")
        mean = self.mean
        if not self.exact:
            return self._figure(self._tail_mean, q) if q else self._sampled(mean, self.stderr())
        return (
            (x := self._unrounded(q)) + self.mixture.expect(Tail(x, 1, 1)) / (1 - q) if q else mean
        )

    def stderr(self, state: Any = None) -> float:
        """The standard error of the mean or, given a number, of the cdf there."""
        if state is not None:
            return getattr(self.cdf(state), "stderr", 0.0)
        return (self._source.errors or [0.0])[0] if self.mixture.finite else inf

    def to_dict(self) -> dict[Any, Any]:
        """A mean or sd that is not finite is None."""
        quantiles = {str(q): float(self.quantile(q)) for q in _QUANTILES}
        mean, sd = self.mean if self.mixture.finite else None, self.sd if self.sd < inf else None
        return {"mean": mean, "sd": sd, "quantiles": quantiles}

    def errors(self) -> dict[Any, Any]:
        quantiles = {str(q): getattr(self.quantile(q), "stderr", 0.0) for q in _QUANTILES}
        return {"mean": self.stderr() if self.mixture.finite else None, "quantiles": quantiles}

    def to_pandas(self) -> Series:
        found = self.to_dict()
        quantiles = {f"{100 * float(q):g}%": x for q, x in found.pop("quantiles").items()}
        return pd.Series(found | quantiles, name=self.name, dtype=float)

    def report(self, most: int | None = None) -> Report:
        mixture, title = self.mixture, f"{self.name}: no mean could be found"
        if mixture.finite:
            mean = with_error(amount(self.mean, 5), self.stderr())
            if self.intervals:
                mean += " ({} to {})".format(*[amount(end, 5) for end in self.interval()])
            title = f"{self.name}: mean {mean}, sd {amount(self.sd, 5)}"
        caveat = self._caveat().replace(")", "; bars and sd are rough)")
        return Report(bars(title + caveat, self._histogram()), note_on([self]))

    def widen(self, factor: float) -> None:
        """For a sampler, whose mean has proved less certain than its own cases showed."""
        self._source = self._source._replace(errors=[factor * self.stderr()])

    def _histogram(self) -> list[tuple[str, float]]:
        """Bars that stay within the values that it can take."""
        mixture = self.mixture
        low, high = mixture.quantile(0.005), mixture.quantile(0.995)
        if low == high:  # nearly all on one value
            below = mixture.cdf(np.nextafter(low, -inf))
            above = mixture.expect(Tail(low, 1, 0))
            rows = [("less", below), (amount(low, 6), 1 - below - above), ("more", above)]
            return [row for row in rows if row[1]] if below or above else []
        if mixture.is_counted and high - low < _MOST_COUNTS:
            return [
                (f"{k:,}", mixture.cdf(k) - mixture.cdf(k - 1))
                for k in range(int(low), int(high) + 1)
            ]
        step, rows = float(f"{(high - low) / _BINS:.0e}"), []
        step, least = ceil(step) if mixture.is_counted else step, mixture.quantile(0)
        first = floor(low / step)
        before = mixture.cdf(first * step) if first * step > least else 0.0
        if first * step == least and (before := mixture.cdf(least)) > 1e-3:  # a pile on one value
            rows.append((amount(least, 6), before))
        for a, b in pairwise(np.arange(first, ceil(high / step) + 1) * step):
            rows.append(
                (
                    f"{amount(a, 6)} to {amount(b, 6)}",
                    max(0.0, -before + (before := mixture.cdf(b))),
                )
            )
        return rows

    def _figure(self, work: Callable[[float], float], at: float) -> float:
        if (key := (work.__name__, at)) not in self._figures:
            self._figures[key] = work(float(at))
        return self._figures[key]

    def _cdf(self, x: float) -> float:
        mixture, share = self.mixture, self._source.precision / 2
        tail = Tail(x, -1 if mixture.cdf(x) < 0.5 else 1, 0)
        chance = mixture.expect(tail)
        if (
            self._sharpen
            and abs(x) < inf
            and (chance < _RARE or mixture.error(tail) > share * chance)
        ):
            chance = (mixture := self._sharpen(tail, share)).expect(tail)
        return self._sampled(chance if tail.sign < 0 else 1 - chance, mixture.error(tail))

    def _quantile(self, q: float) -> float:
        mixture, sign, chance = self.mixture, -1 if q < 0.5 else 1, min(q, 1 - q)
        if chance < (1e-15 if self._sharpen else _FEWEST_BEYOND / (self.effective_samples or 1)):
            advice = "Ask for one nearer the middle." if self._sharpen else "Ask for more samples."
            raise TooFewSamples(f"Too few samples counted beyond the quantile {q}. {advice}")
        bulk, share = 0.1 * (mixture.quantile(0.75) - mixture.quantile(0.25)), 0.05
        for attempt in range(8):
            x = mixture.quantile(q)
            doubt = 2 * mixture.error(tail := Tail(x, sign, 0))
            error = (
                mixture.quantile(q + doubt, 1 - q - doubt)
                - mixture.quantile(q - doubt, 1 - q + doubt)
            ) / 4
            allowed = max(abs(x), bulk) * self._source.precision / 2
            sure = doubt < chance / 2
            if not self._sharpen or (sure and error <= allowed and (attempt or chance >= _RARE)):
                break
            if sure and error > allowed:
                if attempt and share == self._source.precision / 2:
                    break  # it has had all the time that it will get
                share = max(0.35 * doubt / chance * allowed / error, self._source.precision / 2)
            mixture = self._sharpen(
                tail if mixture.expect(tail) else tail._replace(at=np.nextafter(x, -sign * inf)),
                share,
            )
        if not sure and (self._sharpen or error == inf):
            raise TooFewSamples(
                f"Too few samples counted near the quantile {q}. Ask for one nearer the middle."
            )
        return self._sampled(x, error)

    def _tail_mean(self, q: float) -> float:
        """An error in the quantile itself cancels out of this form, to first order."""
        mixture, tail = self.mixture, Tail(float(self._unrounded(q)), 1, 1)
        if self._sharpen:
            mixture = self._sharpen(tail, self._source.precision / 2)
        return self._sampled(
            tail.at + mixture.expect(tail) / (1 - q), mixture.error(tail) / (1 - q)
        )

    def _sampled(self, value: float, error: float) -> float:
        return Sampled(value, error, self.effective_samples or 0, self.method)

    def __copy__(self) -> ContinuousPosterior:
        return ContinuousPosterior(self._variable, self.mixture, self._source, self._sharpen)

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle keeps its points, but cannot get more."""
        return ContinuousPosterior, (self._variable, self.mixture, self._source)

    def __bool__(self) -> bool:
        return True

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ContinuousPosterior) and self.to_dict() == other.to_dict()

    def _place(self, state: Any) -> int:
        raise UnknownName(f"{self.name!r} is continuous. Use .mean, .sd, .cdf(x) or .quantile(q).")


class MixedMarginals(FlatMarginals):
    __slots__ = ("_mixtures",)

    def __init__(
        self, model: Model, flat: Floats, source: Provenance, mixtures: Callable[[int], Mixture]
    ) -> None:
        super().__init__(model, flat, source)
        self._mixtures = mixtures

    def __getitem__(self, name: str) -> Posterior:
        v = self._model.id(name)
        if (variable := self._model.variables[v]).states:
            return super().__getitem__(name)
        return ContinuousPosterior(variable, self._mixtures(v), self._source)

    def __reduce__(self) -> tuple[Any, ...]:
        return Marginals, (self._model, list(self.values()))
