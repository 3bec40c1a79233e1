"""A definition as plain data for people: its forms, filled in."""

from collections.abc import Sequence
from math import fsum
from typing import Any, NamedTuple

from metabn.editing.cells import MISSING, REST, Cell, cell_from
from metabn.editing.composite import form_of
from metabn.editing.forms.form import Field, Form, Rows, Spec, StatesOf
from metabn.editing.forms.kinds import kind_of
from metabn.errors import ModelError, listing
from metabn.model.parts.arguments import TOLERANCE
from metabn.spelling import decimal_mark


class Sheet(NamedTuple):
    """One distribution. `rows` names each row of `cells` under the `heads`."""

    title: str
    kind: str
    hint: str
    parents: list[str]
    fields: list[Field]
    heads: list[str]
    rows: list[list[str]]
    columns: list[str]
    cells: Rows
    sums: list[float | None] | None  # of a table's rows, as typed
    wrong: list[int]  # the rows that do not add up


def sheet_of(title: str, spec: Spec, states_of: StatesOf) -> Sheet:
    form = form_of(spec)
    parents = form.parents(spec)
    keys = form.keys(parents, states_of) if form.columns(spec) else []
    cells, hint = form.read(spec, keys), form.hint
    heads, rows = form.heads(parents, keys) if keys else ([], [])
    sums, wrong = None, []
    if spec.get("logs"):
        hint = "These are natural logarithms."
    elif form.sums_to_one:
        sums = [None if MISSING in row else fsum(x for x in row if x != REST) for row in cells]  # type: ignore[misc]
        wrong = [
            i
            for i, (total, row) in enumerate(zip(sums, cells, strict=True))
            if total and (total > 1 if REST in row else abs(total - 1) > TOLERANCE)
        ]
    elif spec.get("scale"):
        hint = "These give a score, which its learned scale turns into the value."
    fields = form.fields(spec)
    if "held" in spec:
        fields = [
            Field((), key, str(value), "fixed") for key, value in spec["held"].describe().items()
        ]
    return Sheet(
        title,
        kind_of(spec),
        hint,
        parents,
        fields,
        heads,
        rows,
        form.columns(spec),
        cells,
        sums,
        wrong,
    )


def with_cells(
    spec: Spec, block: Sequence[Sequence[object]], top: int, left: int, states_of: StatesOf
) -> Spec:
    form = form_of(spec)
    keys, columns = form.keys(parents := form.parents(spec), states_of), form.columns(spec)
    width = max(map(len, block), default=0)
    if min(top, left) < 0 or top + len(block) > len(keys) or left + width > len(columns):
        raise ModelError(
            f"{len(block):,} rows of {width:,} cells do not fit from there, in a table with "
            f"{len(keys):,} rows of {len(columns):,}. Nothing was changed."
        )
    rows = form.read(spec, keys).copy()
    decimal = decimal_mark(x for row in block for x in row if isinstance(x, str))
    decimal = decimal or _mark_of_chances(form, block)
    for i, typed in enumerate(block, top):
        cells = [
            form.cleared(keys[i]) if (x := cell_from(each, decimal)) is None else x
            for each in typed
        ]
        if REST in cells and not form.sums_to_one:
            raise ModelError('Only a table of chances takes "rest".')
        rows[i] = _with(rows[i], left, cells, form.sums_to_one and not spec.get("logs"))
    counted = {"counted": True} if spec.get("counted") else {}  # no longer cell by cell
    return form.write(spec | counted, parents, keys, rows)


def _mark_of_chances(form: Form, block: Sequence[Sequence[object]]) -> str | None:
    """No chance is in the thousands, so a comma in one is its decimal mark."""
    commas = form.sums_to_one and any("," in str(x) for row in block for x in row)
    return "," if commas else None


def _with(row: list[Cell], left: int, cells: list[Cell], sums_to_one: bool) -> list[Cell]:
    row = row.copy()
    if REST in cells and REST in row and MISSING not in row:  # only one cell can be the rest
        row[row.index(REST)] = max(0.0, round(1 - fsum(x for x in row if x != REST), 15))  # type: ignore[misc]
    row[left : left + len(cells)] = cells
    if sums_to_one and len(row) == 2 and len(cells) == 1 and isinstance(cells[0], float):
        row[1 - left] = REST
    return row


def with_field(spec: Spec, path: Sequence[str | int], typed: Any) -> Spec:
    fields = form_of(spec).fields(spec)
    if not (field := next((each for each in fields if each.path == tuple(path)), None)):
        raise ModelError(
            f"It has no field {path!r:.60}. It has: {listing(f.path[0] for f in fields)}."
        )
    value = _value(field, typed)
    if field.path == ("cases",):
        spec = {
            k: x for k, x in spec.items() if k not in ("counted", "precision", "units", "hidden")
        }
    changed: Spec = _set(spec, field.path, value)
    return changed


def _value(field: Field, typed: Any) -> Any:
    match field.kind:
        case "text":
            return str(typed).strip() or (MISSING if field.path == ("text",) else None)
        case "choice" if typed in field.options:
            return typed
        case "choice":
            raise ModelError(f"{field.label}: choose from {listing(field.options)}.")
        case "numbers":
            parts = (
                typed.replace(";", " ").replace(", ", " ").split()
                if isinstance(typed, str)
                else typed
            )
            return [x if x in ("inf", "-inf") else _number(x) for x in parts] or MISSING
    if cell_from(typed) is None:
        return None if field.kind == "optional" else MISSING
    return int(x) if (x := _number(typed)).is_integer() and field.path == ("k",) else x


def _number(typed: object) -> float:
    if not isinstance(x := cell_from(typed), float):
        raise ModelError(f"{typed!r:.60} is not a number.")
    return x


def _set(holder: Any, path: Sequence[Any], value: Any) -> Any:
    """A copy. None takes a key away."""
    copy = holder.copy()
    copy[path[0]] = _set(holder[path[0]], path[1:], value) if path[1:] else value
    if copy[path[0]] is None:
        del copy[path[0]]
    return copy
