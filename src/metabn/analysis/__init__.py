"""Why an answer is what it is, what to find out next, and how far to trust it.

Each result is a `Ranking` table: it prints readably, `result[0]` is a row, `result["column"]` a
column, and it has `rows`, `report(most)`, `to_pandas()` and a plain-data `to_dict()`.

`explain` gives an `Explanation`: target, state, prior, answer, conflict, exact, and the columns
    finding, variable
    without     the answer if this finding alone were withdrawn
    effect      answer - without
    alone       the answer if it were the only finding
    conflict    log2 P(finding) / P(finding | the others); above 0, they speak against it
    stderr      of the effect, if it is sampled

`next_test` gives a `Tests`: target, entropy (bits), skipped {variable: reason}, and the columns
    variable, information (bits), share (of the entropy), cost, value (information / cost)

`sensitivity` gives a `Sensitivity`: target, state, answer, spread, factor, skipped, and the columns
    parameter   in words, such as "P(Alarm=yes | Burglary=no, Earthquake=no)"
    variable, state, row {parent: state}, candidate {selector: state}
    value, derivative
    value_low, value_high   the parameter's range
    at_low, at_high         the answer at those ends
    low, high               the same two, in order
`top(n)` gives the first rows without the mirror images of two-state rows, as a tornado wants them.
For a decision there are also
    flip_below, flip_above      the nearest values at which another choice is best, or None
    choice_below, choice_above  that choice, and where it is made
    stderr_below, stderr_above  of those values
    tried_below, tried_above    how far the search went

`importance` gives an `Importance`: target, state, answer, skipped, and the columns
    variable, birnbaum, fussell_vesely, achievement, reduction
    state       the one that counts as on
    on, off     the answer with the cause forced each way

`cut_sets` gives a `CutSets`: answer, proven, complete, and the columns
    events {variable: state}, order, probability, share (of the answer)

`compare` gives a `Comparison`, with the columns scenario, variable, measure, value and stderr.
"""

lazy from metabn.analysis.explanation import Explanation as Explanation
lazy from metabn.analysis.information import Tests as Tests
lazy from metabn.analysis.sensitivity.result import Sensitivity as Sensitivity
