"""How good the predictions of one variable are."""

from dataclasses import dataclass, field

import numpy as np
from pyarrow.compute import rank_quantile

from metabn.model import Column, Floats, Variable, log
from metabn.model.families.equation.binding import state_numbers
from metabn.results.ranked import Ranking

_BINS = 10
_ROC_POINTS = 200


@dataclass
class Predictions:
    """Each `baseline` is the same figure for a guess that knows only how common each value is."""

    log_loss: float
    calibration: Ranking
    baseline: dict[str, float] = field(default_factory=dict)
    state: str | None = None  # that the calibration and the ROC curve are of
    accuracy: float | None = None
    brier: float | None = None
    auc: float | None = None
    roc: list[tuple[float, float]] = field(default_factory=list)  # false alarms, and cases found
    rmse: float | None = None


def of_states(variable: Variable, own: Column, chances: Floats, state: object) -> Predictions:
    """By default the curves are of yes, true or 1, or else of the rarest state."""
    shares = np.bincount(own, minlength=chances.shape[1]) / len(own)
    numbers = state_numbers(variable.states) if len(shares) == 2 else None
    code = int(np.where(shares > 0, shares, 2).argmin() if numbers is None else numbers.argmax())
    code = code if state is None else variable.code(state)
    hits, scores = own == code, chances[:, code]
    found = Predictions(
        -float(log(chances[np.arange(len(own)), own]).mean()) + 0.0,
        _calibration(scores, hits * 1.0, True),
        {"log_loss": -float(np.log(shares[own]).mean()) + 0.0, "accuracy": float(shares.max())},
        variable.states[code],
        float(np.mean(chances.argmax(axis=1) == own)),
        float(np.square(scores - hits).mean()),
    )
    if 0 < (count := int(hits.sum())) < len(own):
        scores = (log(scores) - log(np.maximum(1 - scores, 0))).astype(
            np.float32
        )  # so that rounding breaks no tie
        ranks = rank_quantile(scores).to_numpy() * len(own)  # from a half
        found.auc = float((ranks[hits].mean() - count / 2) / (len(own) - count))
        places = np.unique(-scores, return_inverse=True)[1]
        sums = np.array([np.bincount(places, side).cumsum() / side.sum() for side in (~hits, hits)])
        kept = np.unique(
            np.minimum(
                sums.sum(axis=0).searchsorted(np.linspace(0, 2, _ROC_POINTS)), sums.shape[1] - 1
            )
        )
        found.roc = [(0.0, 0.0), *map(tuple, sums[:, kept].T.tolist())]
    return found


def of_numbers(own: Floats, means: Floats, logs: Floats) -> Predictions:
    error = float(np.square(own - means).mean() ** 0.5)
    return Predictions(
        -float(logs.mean()), _calibration(means, own, False), {"rmse": float(own.std())}, rmse=error
    )


def _calibration(predicted: Floats, observed: Floats, is_chance: bool) -> Ranking:
    """Rows in groups of like predictions, with the standard error that a right model would have."""
    rounded = predicted.astype(np.float32) if is_chance else predicted
    cuts = np.unique(rounded)
    if len(cuts) > (bins := int(np.clip(len(predicted) // 25, 2, _BINS))):
        cuts = np.quantile(rounded, np.arange(1, bins + 1) / bins, method="inverted_cdf")
    groups = np.unique(cuts.searchsorted(rounded), return_inverse=True)[1]
    sizes = np.bincount(groups)
    noise = predicted * (1 - predicted) if is_chance else np.square(observed - predicted)
    first, second, third = (
        np.bincount(groups, each) / sizes for each in (predicted, observed, noise)
    )
    fields = ("predicted", "observed", "stderr", "rows")
    columns = (
        first.tolist(),
        second.tolist(),
        np.sqrt(third.clip(0) / sizes).tolist(),
        sizes.tolist(),
    )
    return Ranking(
        fields, [dict(zip(fields, row, strict=True)) for row in zip(*columns, strict=True)]
    )
