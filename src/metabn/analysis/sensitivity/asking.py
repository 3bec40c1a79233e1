"""`mb.sensitivity`."""

from collections.abc import Iterable
from functools import partial
from secrets import randbits

from metabn.analysis.sensitivity.decided import Decided
from metabn.analysis.sensitivity.result import Sensitivity
from metabn.analysis.sensitivity.rows import Rows
from metabn.analysis.sensitivity.subjects import Chance, Subject, Worth, only_worth
from metabn.analysis.sensitivity.varying import Dial, Reach, dials
from metabn.analysis.target import usual_state
from metabn.decisions.diagram import Diagram
from metabn.decisions.solving import solve
from metabn.errors import EvidenceError
from metabn.inference.choices import require_choices, waiting
from metabn.inference.methods import PRECISION, how_from
from metabn.model import Findings
from metabn.network import Network
from metabn.progress import Progress
from metabn.results.ranked import Row


def sensitivity(
    net: Network,
    target: str,
    given: Findings | None = None,
    *,
    do: Findings | None = None,
    state: object = None,
    spread: float | None = None,
    factor: float | None = None,
    among: Iterable[str] | None = None,
    risk_tolerance: float | None = None,
    recall: bool | None = None,
    samples: int | None = None,
    seed: int | None = None,
    precision: float = PRECISION,
) -> Sensitivity:
    """The numbers of `net`, or of the variables `among` some, by how far they move an answer.

    The answer is P(`target` = `state` | `given`), by default for the first of two states or the
    most probable of more. For a number or a utility it is the mean. For a decision it is the worth
    of the best policy, and each row says where the choice flips.

    A chance is varied by up to `spread`, or by up to a `factor`: by default 0.1 or 2, whichever is
    less. See `solve` for `risk_tolerance` and `recall`, and `query` for `do`, `samples`, `seed` and
    `precision`.

    >>> ranking = mb.sensitivity(mb.example("asia"), "lung", {"xray": "yes"}, spread=0.05)
    >>> flips = mb.sensitivity(mb.example("wildcatter"), "Test")
    """
    answers, evidence = net.situation(given, do)
    model, reach, notes, skipped = answers.model, Reach.of(spread, factor), list[str](), list[str]()
    # Answers for other numbers share one seed, so that they differ by little noise.
    how = how_from("auto", samples, randbits(32) if seed is None else seed, precision)
    variable = model.variables[t := model.id(target)]
    free = set(model.order if among is None else model.scope(among))
    free.difference_update(answers.forced.known, model.decisions)
    decides, subject = t in model.decisions, f"The mean of {variable.name}"
    if state is not None and (decides or not variable.states):
        raise EvidenceError(
            f"{variable.name!r} is not a discrete chance variable, so give no state."
        )
    found: Subject
    if decides:
        if t in evidence.states or model.sizes[t] == 1:
            raise EvidenceError(f"{variable.name!r} is already decided, so it cannot flip.")
        recalls = net.recall if recall is None else recall
        pose = partial(Diagram, evidence=evidence, recall=recalls, tolerance=risk_tolerance)
        found = worth = Worth(answers, evidence, how, free, model.utilities, pose)
        subject = "The certainty equivalent" if worth.diagram.tolerance else "The expected utility"
        notes += [] if worth.optimum.proven else ["The policies are not proven best."]
    elif variable.states:
        require_choices(model, [t], evidence)
        code = 0 if state is None else variable.code(state)
        if state is None and len(variable.states) > 2:
            code = usual_state(list(answers.query(t, evidence, how).values()))
        found, state = Chance(answers, evidence, how, free, t, code), variable.states[code]
        subject = f"P({variable.name}={state})"
    else:
        if model.utilities and t in waiting(model, evidence):
            options = {"risk_tolerance": risk_tolerance, "recall": recall, "seed": how.seed}
            answers = solve(net, given, do=do, **options).network.answers  # type: ignore[arg-type]
            notes.append("Open decisions keep to the policies that are best as the numbers stand.")
        require_choices(answers.model, [t], evidence)
        found = Worth(
            answers, evidence, how, free, [t], partial(only_worth, evidence=evidence, target=t)
        )
    others: list[tuple[Dial, Row]] = []
    with Progress("Varying numbers") as progress:
        for dial in dials(found, free, among is not None, skipped):
            progress.update(len(others))
            others += [(dial, row)] if (row := dial.row(reach)) else []
            dial.at.cache_clear()
    rows = Rows(found, reach, others)
    return Sensitivity(
        Decided(worth, t, rows) if decides else rows,
        found,
        reach,
        target=variable.name,
        state=None if state is None else str(state),
        subject=subject,
        skipped=skipped,
        notes=notes,
    )
