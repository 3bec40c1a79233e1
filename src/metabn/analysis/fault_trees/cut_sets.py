"""The most probable minimal cut sets, one at a time, each from an integer program.

The program picks the events of least total surprise that make the top event. Every set that is
found is then ruled out, with its supersets. Events that depend on each other are priced at their
highest chances, so the search can stop once no further set could beat those in hand.
"""

from collections import Counter
from collections.abc import Iterator
from math import exp, inf, log, prod

import numpy as np
lazy from scipy.optimize import Bounds, LinearConstraint, milp
lazy from scipy.sparse import coo_array

from metabn.analysis.fault_trees.logic import Is, Some, formula
from metabn.analysis.target import failure_state
from metabn.errors import Error, ModelError
from metabn.graph.links import reach
from metabn.inference.choices import require_choices
from metabn.inference.methods import PRECISION, how_from, whole
from metabn.model import Evidence, Findings, Model
from metabn.model.families.table import tabulate
from metabn.network import Network
from metabn.reporting import Report, percent, show_probability, with_error
from metabn.results.ranked import MOST_SHOWN, Ranking, Row

_SPARE = 200  # sets beyond those asked for, that may be tried
_SECONDS = 20  # for one program
_LEAST_COST = 1e-4  # so that no event is ever free to add


class CutSets(Ranking):
    """`proven` says that no other set is more probable, and `complete` that there is no other."""

    def __init__(
        self, rows: list[Row], top: str, answer: float, proven: bool, complete: bool
    ) -> None:
        self.answer, self.proven, self.complete, self._top = answer, proven, complete, top
        fields = ("events", "order", "probability", "share", "stderr")
        super().__init__(fields, rows, answer=answer, proven=proven, complete=complete)

    def report(self, most: int = MOST_SHOWN) -> Report:
        cells = [
            [
                with_error(show_probability(row["probability"]), row["stderr"]),
                percent(row["share"]),
                ", ".join(map("=".join, row["events"].items())) or "(nothing more)",
            ]
            for row in self.rows[:most]
        ]
        title = f"P({self._top}) is {show_probability(self.answer)}."
        end = "There are no others." if self.complete else "The others are less probable."
        end = end if self.proven else "The search was cut short, so others may be more probable."
        return Report(title, self._table(["Chance", "Share", "Minimal cut set"], cells), end)


class _Program:
    """A column for each event and gate. A gate can be on only if enough of its parts are."""

    def __init__(self, model: Model, evidence: Evidence, top: Is) -> None:
        self.events: dict[Is, int] = {}
        self._rows: list[tuple[dict[int, float], float]] = []  # each sum is at most its limit
        columns: dict[Is | Some, int] = {top: 0}
        waiting: list[Is | Some] = [top]
        for node in waiting:
            own = columns[node]
            if isinstance(node, Is) and node.variable in evidence.states:
                self._rows.append(({own: 1}, evidence.states[node.variable] == node.state))
            elif (gate := formula(model, *node) if isinstance(node, Is) else node) is None:
                self.events[node] = own  # type: ignore[index]
            else:
                for part in gate.parts:
                    if part not in columns:
                        columns[part] = len(columns)
                        waiting.append(part)
                self._require(own, gate.k, [columns[part] for part in gate.parts])
        self._rows.append(({0: -1}, -1))  # the top event
        self._width, by_variable = len(columns), dict[int, dict[int, float]]()
        for event, column in self.events.items():
            by_variable.setdefault(event.variable, {})[column] = 1
        self._rows += [(states, 1) for states in by_variable.values() if len(states) > 1]
        self.finished = False

    def sets(self, chances: dict[Is, float]) -> Iterator[list[Is]]:
        costs, high = np.zeros(self._width), np.ones(self._width)
        for event, column in self.events.items():
            high[column] = chances[event] > 0
            costs[column] = max(-log(chances[event] or 1), _LEAST_COST)
        while True:
            cells = [(i, j, x) for i, (row, _) in enumerate(self._rows) for j, x in row.items()]
            rows, columns, values = zip(*cells, strict=True)
            matrix = coo_array(
                (np.array(values, float), (rows, columns)), (len(self._rows), self._width)
            )
            found = milp(
                costs,
                integrality=np.ones(self._width, np.intp),
                bounds=Bounds(0, high),
                constraints=LinearConstraint(matrix, -inf, [limit for _, limit in self._rows]),
                options={"mip_rel_gap": 0, "time_limit": _SECONDS},
            )
            if found.status or found.x is None:
                self.finished = found.status == 2  # infeasible
                return
            yield (chosen := [event for event, j in self.events.items() if found.x[j] > 0.5])
            self._rows.append(({self.events[event]: 1 for event in chosen}, len(chosen) - 1))

    def _require(self, gate: int, k: int, parts: list[int]) -> None:
        if k == len(parts):  # a row for each part makes the relaxation tight
            self._rows.extend(({gate: 1, part: -1}, 0) for part in parts)
        else:
            self._rows.append(({gate: k} | {j: -n for j, n in Counter(parts).items()}, 0))


def cut_sets(
    net: Network,
    target: str,
    given: Findings | None = None,
    *,
    do: Findings | None = None,
    state: object = None,
    most: int = 10,
    samples: int | None = None,
    seed: int | None = None,
    precision: float = PRECISION,
) -> CutSets:
    """The `most` probable of the smallest sets of events that make `target` of `net` sure.

    Logical gates are followed, and any other variable is a basic event. Each chance is the set's
    own, `given` the findings. See `importance` for `state`, and `query` for `do`, `samples`, `seed`
    and `precision`.

    >>> mb.cut_sets(mb.example("asia"), "either")["events"]
    [{'lung': 'yes'}, {'tub': 'yes'}]
    """
    answers, evidence = net.situation(given, do)
    model, how = answers.model, how_from("auto", samples, seed, precision)
    top, most = (
        Is(*failure_state(model, target, state, "A cut set")),
        whole(most, "number of sets", 1),
    )
    require_choices(model, [top.variable], evidence)
    name, states = model.names[top.variable], model.variables[top.variable].states
    if formula(model, *top) is None:
        raise ModelError(
            f"{name!r} is not a logical gate, so it has no cut sets. It takes an AtLeast, or any "
            "two states that AND and OR of its parents settle."
        )
    answer = answers.query(top.variable, evidence, how)[states[top.state]]
    seen = evidence.only(set(evidence.variables) - {top.variable})  # its own finding makes nothing
    program, base = _Program(model, seen, top), answers.log_probability(evidence, how)
    highest = {event: _highest(model, evidence, event) for event in program.events}
    # Findings below an event may make any set likelier, by no more than they are unlikely.
    below = reach(
        {n: model.graph.children(n) for n in model.names},
        [model.names[e.variable] for e in highest],
    )
    above = evidence.only(v for v in evidence.variables if model.names[v] not in below)
    boost = exp(min(answers.log_probability(above, how) + evidence.log_scale - base, 700))
    rows: list[Row] = []
    proven = False
    for events in program.sets(highest):
        bound = boost * prod([highest[event] for event in events])
        if proven := len(rows) >= most and rows[most - 1]["probability"] >= bound * (1 - 1e-9):
            break
        if len(rows) == most + _SPARE:
            break
        both = answers.log_probability(_having(evidence, events), how)
        chance = exp(both - base)
        error = chance * sum(getattr(each, "stderr", 0.0) for each in (both, base))
        spelt = {model.names[v]: model.variables[v].states[code] for v, code in sorted(events)}
        cells = spelt, len(events), chance, min(1.0, chance / answer) if answer else 0.0, error
        rows.append(
            dict(zip(("events", "order", "probability", "share", "stderr"), cells, strict=True))
        )
        rows.sort(key=lambda row: -row["probability"])
    rows = [row for row in rows if row["probability"]]
    complete = program.finished and len(rows) <= most
    return CutSets(
        rows[:most], f"{name}={states[top.state]}", answer, proven or program.finished, complete
    )


def _having(evidence: Evidence, events: list[Is]) -> Evidence:
    both = evidence.with_states(dict(events))
    both.log_scale += sum(evidence.weights[v].logs()[s] for v, s in events if v in evidence.weights)
    return both


def _highest(model: Model, evidence: Evidence, event: Is) -> float:
    """The event's highest chance under any states of its parents that the findings allow."""
    v, parents = event.variable, model.parents[event.variable]
    try:
        table = tabulate(
            model.distributions[v], {model.names[u]: model.variables[u] for u in parents}
        )
    except Error:
        return 1.0
    return float(
        table.array[*[evidence.states.get(u, slice(None)) for u in parents], event.state].max()
    )
