"""What to do: optimal policies, the price of information, and agents who weigh others' good.

Every result prints readably, and has `to_pandas()` and a plain-data `to_dict()`.

`solve` gives a `Solution`:
    expected_utility, stderr, exact
    certainty_equivalent    the sure total that is as good; with no tolerance, the same
    proven      whether no other policies are better, which may be unknown without recall
    policy      {decision: Policy}, in the order in which they are made
    outcomes    {total utility: probability}, lowest first
    network     the network with each policy in place of its decision, for plain questions
A `Policy` has `decision`, `options`, `depends_on`, `choose(findings)` and `rules`. Each `Rule`
has `when` {variable: state}, `choice`, `probability` (that it applies), `utilities`
{option: expected total utility} and, if sampled, `errors` in the same shape.

`value_of_information` gives a float for one variable, and for all a `Ranking` table with the
columns variable, value and stderr.

`Agent.choose` gives a `Choice`:
    action, scope ("self", "partners" or "society"), justified, exact
    rows        for each action: action, EIU, EPU, ESU, benefit, loss, joint, score, allowed, stderr
    table       the same as a data frame, indexed by action
"""

from metabn.decisions.agent import Agent
from metabn.decisions.choice import Choice
from metabn.decisions.policy import Policy, Rule
from metabn.decisions.solution import Solution
from metabn.decisions.solving import solve, value_of_information

__all__ = ["Agent", "Choice", "Policy", "Rule", "Solution", "solve", "value_of_information"]
