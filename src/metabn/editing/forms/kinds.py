"""Which form each kind of distribution has."""

from collections.abc import Mapping, Sequence

from metabn.editing.forms.equations import BinsForm, EquationForm
from metabn.editing.forms.form import Change, Form, Spec, StatesOf
from metabn.editing.forms.gates import NoisyForm, RankedForm, VoteForm
from metabn.editing.forms.tables import DecisionForm, TableForm, UtilityForm
from metabn.editing.forms.weights import WeightsForm
from metabn.errors import ModelError


class OpaqueForm(Form):
    """A Python function or a family of the user's own, which is held as it is."""

    title, discrete = "Defined in Python", None
    hint = "To change it here, choose another kind."

    def with_parents(self, spec: Spec, parents: Sequence[str], change: Change) -> Spec:
        old = self.parents(spec)
        if list(parents) == old and change.was.keys().isdisjoint(old):
            return spec
        raise ModelError(f"It is defined in Python, so its parents are fixed. {self.hint}")

    def with_states(self, spec: Spec, was: Mapping[str, str | None], states_of: StatesOf) -> Spec:
        raise ModelError(f"It is defined in Python, so its states are fixed. {self.hint}")


_ALONE = "Give each state's chance of {} alone. Leave the others empty."
_SCORE = "The weights add up to a score, which gives the chance of {}."

FORMS: dict[str, Form] = {
    "table": TableForm(),
    "noisy-or": NoisyForm("noisy-or", "Noisy-OR", _ALONE.format("making it")),
    "noisy-and": NoisyForm("noisy-and", "Noisy-AND", _ALONE.format("preventing it")),
    "noisy-max": NoisyForm("noisy-max", "Noisy-MAX", _ALONE.format("making each level")),
    "at-least": VoteForm(),
    "ranked": RankedForm(),
    "logit": WeightsForm("logit", _SCORE.format("the first state")),
    "probit": WeightsForm("probit", _SCORE.format("the first state")),
    "softmax": WeightsForm("softmax", _SCORE.format("each state")),
    "test": EquationForm("equation", "Equation, with states", True, "Load > Strength"),
    "bins": BinsForm(),
    "gaussian": WeightsForm("gaussian", "The weights of the parents add to the mean."),
    "equation": EquationForm("equation", "Equation", False, "Fails * PERT(10, 30, 90)"),
    "decision": DecisionForm(),
    "utility": UtilityForm(),
    "utility-equation": EquationForm("utility", "Utility equation", False, "-Loss - 5 * Repair"),
    "": OpaqueForm(),
}


def kind_of(spec: Spec) -> str:
    """Its key in `FORMS`, or "switch" or "hurdle"."""
    kind: str = spec.get("kind", "table")
    if kind == "equation" and spec.get("states"):
        return "test"
    return "utility-equation" if kind == "utility" and "text" in spec else kind
