"""Bad news first: which cases a run takes, in what order, and what it is measured against."""

from dataclasses import replace
from itertools import islice

from runner.errors import InputError
from triage.history.choosing import find_baseline
from triage.history.index import Index
from triage.history.lookout import Lookout
from triage.picking.allowance import Allowance, pick
from triage.picking.ranking import rank
from triage.picking.roster import Roster, coming_run, guide_for
from triage.running.plan import RunPlan

_RANKED = 2_000  # Later cases add too little to be worth ranking.


def steer(
    index: Index, plan: RunPlan, jobs: int, baseline_name: str | None, fail_fast: bool
) -> tuple[RunPlan, Lookout | None]:
    """`baseline_name` is as for `triage check`. With `fail_fast`, regressions are tried twice."""
    request, coming = plan.request, coming_run(index, plan.info)
    if request.pick is not None and request.shard:
        raise InputError("each shard would pick for itself; give them a list from `triage pick`")
    if baseline_name:
        baseline = find_baseline(index.database.workspace, index, baseline_name, coming)
    else:
        baseline = index.baseline(coming).snapshot
    if baseline is None and request.pick is None:
        return plan, None
    guide = baseline if baseline and not baseline.info.unlisted else guide_for(index, plan.info)
    _, _, cases, seconds = Roster.of(index, plan.info.suite, guide, plan.cases)
    if request.pick is not None:
        allowance = Allowance.either(request.pick, "--pick")
        names = request.picked or tuple(one.case for one in pick(cases, allowance, seconds, jobs))
        plan, wanted = plan.narrowed(names), set(names)
        cases = [case for case in cases if case.name in wanted]
    plan = replace(plan, urgent=tuple(one.case for one in islice(rank(cases, seconds), _RANKED)))
    lookout = Lookout(index, baseline, coming) if baseline else None
    if lookout and fail_fast:
        plan = plan.confirming({case.name: lookout.bar(case.name) for case in plan.cases})
    return plan, lookout
