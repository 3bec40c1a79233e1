"""The form of the families that weigh their parents."""

from collections.abc import Mapping, Sequence
from typing import Any

from metabn.editing.cells import MISSING, Cell
from metabn.editing.forms.form import Change, Field, Form, Key, Rows, Spec, StatesOf, unfitted


class WeightsForm(Form):
    """An intercept and weights: one such score, or for a softmax one for each state."""

    takes_cases = True

    def __init__(self, kind: str, hint: str) -> None:
        self._kind, self.title, self.hint, self.discrete = (
            kind,
            kind.title(),
            hint,
            kind != "gaussian",
        )
        self._start = "intercept" if self.discrete else "mean"

    def blank(self, states: Sequence[str]) -> Spec:
        score = {self._start: MISSING, "weights": {}}
        if self._kind == "softmax":
            return {"kind": self._kind, "scores": dict.fromkeys(states, score)}
        own = {"states": list(states)} if self.discrete else {"sd": MISSING}
        return {"kind": self._kind, **score, **own}

    def parents(self, spec: Spec) -> list[str]:
        scores = self._scores(spec).values()
        names = [name for each in scores for name in each.get("weights", ())]
        names += [part[0] for each in scores for term in each.get("terms", ()) for part in term[1:]]
        return list(dict.fromkeys(names))

    def states(self, spec: Spec) -> list[str]:
        return list(spec.get("scores") or super().states(spec))

    def fields(self, spec: Spec) -> list[Field]:
        fields = [] if self.discrete else [Field(("sd",), "Standard deviation", spec["sd"])]
        for state, score in self._scores(spec).items():
            path, whose = (("scores", state), f" for {state}") if "scores" in spec else ((), "")
            for i, (weight, *parts) in enumerate(score.get("terms", ())):
                words = " times ".join(" ".join(map(str, part)) for part in parts)
                fields.append(Field((*path, "terms", i, 0), f"Weight of {words}{whose}", weight))
        return [*fields, *super().fields(spec)]

    def keys(self, parents: Sequence[str], states_of: StatesOf) -> list[Key]:
        return [(), *super().keys(parents, states_of)]

    def heads(self, parents: Sequence[str], keys: list[Key]) -> tuple[list[str], list[list[str]]]:
        columns, rows = super().heads(parents, keys[1:])
        return columns, [[f"({self._start})", ""], *rows]

    def columns(self, spec: Spec) -> list[str]:
        return list(self._scores(spec))

    def read(self, spec: Spec, keys: list[Key]) -> Rows:
        def cell(score: Spec, key: Key) -> Any:
            if not key:
                return score[self._start]
            weight = score.get("weights", {}).get(key[0][0], 0.0)
            return weight.get(key[0][1], 0.0) if isinstance(weight, dict) else weight

        return [[cell(score, key) for score in self._scores(spec).values()] for key in keys]

    def write(self, spec: Spec, parents: Sequence[str], keys: list[Key], rows: Rows) -> Spec:
        scores = {}
        for i, (column, old) in enumerate(self._scores(spec).items()):
            weights: Spec = {}
            for ((name, state),), row in zip(keys[1:], rows[1:], strict=True):
                if state is None:
                    weights[name] = row[i]
                else:
                    before = old.get("weights", {}).get(name)
                    listed = row[i] or (isinstance(before, dict) and state in before)
                    weights.setdefault(name, {}).update({state: row[i]} if listed else {})
            scores[column] = old | {self._start: rows[0][i], "weights": weights}
        return self._with_scores(spec, scores)

    def cleared(self, key: Key) -> Cell:
        return 0.0 if key and key[0][1] else MISSING

    def fresh(self, spec: Spec, key: Key, is_first: bool) -> list[Cell]:
        return [0.0 if is_first and key[0][1] else MISSING] * len(self.columns(spec))

    def with_parents(self, spec: Spec, parents: Sequence[str], change: Change) -> Spec:
        def part_of(name: str, word: str, at: Any) -> list[Any] | None:
            at = change.new_state(name, at) if word == "is" else at
            kept = (name := change.names.get(name, name)) in parents and at is not None
            return [name, word, at] if kept else None

        scores = dict(self._scores(spec := super().with_parents(spec, parents, change)))
        for column, score in scores.items():
            terms = [
                [w, *[part_of(*part) for part in parts]] for w, *parts in score.get("terms", ())
            ]
            scores[column] = score | {"terms": [t for t in terms if all(t[1:])]} if terms else score
        return self._with_scores(spec, scores)

    def with_states(self, spec: Spec, was: Mapping[str, str | None], states_of: StatesOf) -> Spec:
        spec = spec if list(was.values()) == (old := self.states(spec)) else unfitted(spec)
        if self._kind == "softmax":
            new = {self._start: MISSING, "weights": {}}
            return spec | {"scores": {s: spec["scores"].get(was[s], new) for s in was}}
        if list(was.values()) == old[::-1]:  # the score is for the first state
            keys = self.keys(parents := self.parents(spec), states_of)
            rows: Rows = [[_negated(x)] for (x,) in self.read(spec, keys)]
            terms = [[_negated(w), *parts] for w, *parts in spec.get("terms", ())]
            spec = self.write(spec | ({"terms": terms} if terms else {}), parents, keys, rows)
        return spec | {"states": list(was)}

    def _scores(self, spec: Spec) -> Mapping[str, Spec]:
        return spec["scores"] if self._kind == "softmax" else {"Weight": spec}

    def _with_scores(self, spec: Spec, scores: Mapping[str, Spec]) -> Spec:
        return spec | {"scores": scores} if self._kind == "softmax" else scores["Weight"]


def _negated(cell: Any) -> Any:
    return cell if isinstance(cell, str) else -cell
