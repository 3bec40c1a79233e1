"""The answer that an analysis is about."""

from collections.abc import Sequence

from metabn.errors import EvidenceError
from metabn.model import Model
from metabn.model.parts.slips import reads_as_no


def discrete_target(model: Model, name: str, job: str) -> int:
    if not model.sizes[v := model.id(name)]:
        raise EvidenceError(
            f"{job} needs a discrete target, and {name!r} is continuous. Give it a discrete child, "
            "such as an Equation with states, and ask about that."
        )
    return v


def usual_state(chances: Sequence[float]) -> int:
    """The first of two states, or the most probable of more."""
    return 0 if len(chances) < 3 else list(chances).index(max(chances))


def failure_state(model: Model, name: str, state: object, job: str) -> tuple[int, int]:
    """A target and its state: by default what a gate makes, or the end that is not "ok"."""
    variable = model.variables[v := discrete_target(model, name, job)]
    if state is None and (vote := model.distributions[v].vote):
        return v, vote.made
    if state is None:
        return v, len(variable.states) - 1 if reads_as_no(variable.states) else 0
    return v, variable.code(state)
