"""`triage pick`: the cases that are worth running when there is no time for all."""

from pathlib import Path
from typing import Annotated

import typer

from runner.errors import InputError
from runner.machine import usable_cores
from triage.cli.common import JsonOption, print_json, snapshot_option, tell, workspace_of
from triage.cli.history import ConfigOption, SuiteOption
from triage.cli.progress import Indexing, Progress, clock
from triage.cli.run import CaseJobsOption
from triage.text import one_line, plural
from triage.text.times import parse_time

app = typer.Typer()


@app.command()
def pick(
    context: typer.Context,
    sources: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[SOURCE]...",
            help="As for `triage run`. Default: the cases of the newest whole run.",
        ),
    ] = None,
    share: Annotated[
        str | None, typer.Option(metavar="PERCENT", help="This many of the cases, such as 5%.")
    ] = None,
    budget: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="As many as run in this time with nothing cached."),
    ] = None,
    jobs: CaseJobsOption = None,
    output: Annotated[
        Path | None,
        typer.Option("-o", "--output", metavar="FILE", help="Write the list here."),
    ] = None,
    snapshot: Annotated[
        str | None, snapshot_option("Go by this run and those before it.", "--snapshot")
    ] = None,
    suite: SuiteOption = None,
    config: ConfigOption = None,
    as_json: JsonOption = False,
) -> None:
    """List the cases most likely to show a regression for their cost, and say why.

    The list is for `triage run --tests-file`. `triage run --pick` does both steps.

    Examples:
      triage pick --share 5%
      triage pick --budget 10m -j 8 -o picked.txt
    """
    from runner.files import write_atomic
    from triage.history.index import open_index
    from triage.picking import allowance as allowances
    from triage.picking.allowance import Allowance
    from triage.picking.roster import roster_of

    if share is not None and budget is None:
        allowance = Allowance.share(share, "--share")
    elif budget is not None and share is None:
        allowance = Allowance(seconds=parse_time(budget, "--budget"))
    else:
        raise InputError("give either --share, such as 5%, or --budget, such as 10m")
    index = open_index(workspace_of(context), observer=Indexing())
    roster = roster_of(index, sources or (), snapshot, suite, config, Progress())
    jobs = jobs or usable_cores()
    picks = allowances.pick(roster.cases, allowance, roster.seconds, jobs)
    listed = allowances.as_list(picks, roster.suite)
    if output:
        write_atomic(output, listed)
    if as_json:
        print_json([one._asdict() for one in picks])
    elif not output:
        print(listed, end="")
    timed = any(case.last and case.last.seconds for case in roster.cases)
    seconds = [roster.seconds[one.case] for one in picks]
    takes = f", about {clock(max(sum(seconds) / jobs, *seconds))} with -j {jobs}" if timed else ""
    basis = f"{roster.guide.id} and the runs before it" if roster.guide else "their names alone"
    count = f"{len(picks):,} of {plural(len(roster.cases), 'case')}"
    tell(one_line(f"{count} of {roster.suite}{takes}, going by {basis}."))
