"""The body of a request, checked."""

from collections.abc import Collection
from typing import Any

from metabn.errors import EvidenceError, suggestion
from metabn.formats.native.document import finding_of
from metabn.model import Between, Findings, Likelihood
from metabn.model.evidence import typed_amount
from metabn.network import Network
from metabn.view.pictures.shapes import Box

_FIELDS: dict[str, Any] = {
    **dict.fromkeys(["given", "do", "changes"], dict),
    **dict.fromkeys(["model", "since", "target", "state", "format", "theme", "stamp"], str),
    **dict.fromkeys(["frame", "targets", "edits"], list),
    **dict.fromkeys(["interval", "risk_tolerance"], int | float),
    **dict.fromkeys(["steps", "step"], int),
    **dict.fromkeys(["hasty", "anyway"], bool),
}
_MOST_STEPS = 500


class Question:
    def __init__(self, body: Any) -> None:
        if not isinstance(body, dict):
            raise EvidenceError("A request is a JSON object.")
        for field, value in body.items():
            if field not in _FIELDS:
                raise EvidenceError(f"There is no field {field!r}. {suggestion(field, _FIELDS)}")
            if not isinstance(value, kind := _FIELDS[field]):
                raise EvidenceError(
                    f"The field {field!r} must be a {getattr(kind, '__name__', 'number')}."
                )
        self.get = body.get
        self.given, self.do = (
            {name: _finding(each) for name, each in body.get(field, {}).items()}
            for field in ("given", "do")
        )
        self.has_target, self.hasty = "target" in body, body.get("hasty", False)
        self.interval, self.risk_tolerance = body.get("interval"), body.get("risk_tolerance")
        self.steps, self.step = body.get("steps", 10), body.get("step", 0)
        if not 0 <= self.step < self.steps <= _MOST_STEPS:
            raise EvidenceError(f"A step counts from 0, among at most {_MOST_STEPS} `steps`.")
        self.frame = _frame(body["frame"]) if "frame" in body else None

    @property
    def target(self) -> str:
        if not self.has_target:
            raise EvidenceError("This request needs a `target`.")
        return str(self.get("target"))

    @staticmethod
    def read(net: Network, findings: Findings, but: Collection[str] = ()) -> dict[str, Any]:
        """Text for a continuous variable is a number or a range, as it was typed."""
        return {
            name: typed_amount(name, x) if isinstance(x, str) and not net.states(name) else x
            for name, x in findings.items()
            if name not in but
        }


def _finding(value: object) -> object:
    match value:
        case {"between": [low, high]}:
            return Between(_number(low), _number(high))
        case {"likelihood": weights}:
            return Likelihood(weights)
    return finding_of(value)


def _number(value: Any) -> Any:
    if isinstance(value, int) and abs(value) > 1e300:
        raise EvidenceError("An end of the interval is too large; use null for an open end.")
    return value


def _frame(numbers: list[Any]) -> Box:
    moderate = all(isinstance(x, int | float) and abs(x) < 1e8 for x in numbers)
    if len(numbers) != 4 or not moderate or min(numbers[2:]) < 1:
        raise EvidenceError("A `frame` is [x, y, width, height], at least 1 wide and 1 high.")
    return Box(*numbers)
