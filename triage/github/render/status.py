"""A managed issue's region, and the comments that mark a change of its state."""

from runner.sources.syntax import web_address
from triage.github.errors import RegionError
from triage.github.render.pieces import (
    FOOTER,
    NO_ROOM,
    logs_link,
    most_that_fits,
    paragraphs,
    versions,
)
from triage.github.views import IssueStatus, StatusView
from triage.text import plural
from triage.text.markdown import details, link, name, names

MOST_NAMES = 1000
MOST_UNFOLDED = 10


def render_status(view: StatusView, room: int) -> str:
    def page(limit: int) -> str:
        since = max((status.run.date for status in view.statuses), default="")
        return paragraphs(
            [
                "### Current status",
                *(_status(status, view.close_after, limit) for status in view.statuses),
                f"It also failed in {names(view.unchecked, 10)}, which was not run again."
                if view.unchecked
                else "",
                f"Unchanged since {since}.{logs_link(view.logs_url)}"
                if since
                else "No run at hand has this failure.",
                FOOTER,
            ]
        )

    if (text := most_that_fits(page, MOST_NAMES, room)) is None:
        raise RegionError(NO_ROOM)
    return text


def closing_comment(view: StatusView) -> str:
    lines = [
        f"- {_place(status)}: {plural(status.former, 'model')}, most recently on "
        f"{status.run.date} with {versions(status.run.tools)}"
        for status in view.statuses
    ]
    runs = f"each of the last {view.close_after} whole runs"
    runs = "the last whole run" if view.close_after == 1 else runs
    opening = f"Closing: every model that had this failure ran and got past it in {runs}."
    return paragraphs([opening, "\n".join(lines), "It will be reopened if the failure returns."])


def reopening_comment(view: StatusView) -> str:
    lines = [
        f"- {_place(status)}, on {status.run.date} with {versions(status.run.tools)}: "
        + names(status.cases, 10)
        for status in view.statuses
        if status.count
    ]
    return paragraphs(
        [f"Reopening: this failure is back.{logs_link(view.logs_url)}", "\n".join(lines)]
    )


def source_of(source: str) -> str:
    """Where to get a model, as a link if it is on the web."""
    if (address := web_address(source, "blob")) and len(address) <= 500:
        return link(name(source), address)
    if source.startswith("onnx:"):
        return f"ONNX's own test suite ({name(source)})"
    return name(source, 300)


def _place(status: IssueStatus) -> str:
    run = status.run
    return name(run.suite) + (f" on {name(run.config)}" if run.config != "default" else "")


def _status(status: IssueStatus, close_after: int | None, limit: int) -> str:
    if status.count:
        return _failing(status, limit)
    if status.streak:
        line = (
            f"✅ **Now passing** in {_place(status)}: {plural(status.former, 'model')} "
            f"got past this failure with {versions(status.fixed_in)}."
        )
        progress = f" Whole runs in a row: {status.streak} of the {close_after} needed to close."
        return line + (progress if close_after else "")
    if status.elsewhere:
        return (
            f"❌ **Not fixed** in {_place(status)}. Still failing, but listed in other buckets, "
            "under their proved causes or until they are investigated: "
            f"{names(status.elsewhere, min(limit, 10) or 1)}."
        )
    doubts = [f"{names(status.stuck, min(limit, 10) or 1)} still fail no later than this"]
    doubts = doubts if status.stuck else []
    doubts += [f"{plural(status.absent, 'model')} did not run"] if status.absent else []
    doubts += (
        [plural(status.inconclusive, "pass is inconclusive", "passes are inconclusive")]
        if status.inconclusive
        else []
    )
    why = "; ".join(doubts) or "no whole run has shown every former member past it"
    return f"**Not seen, but not shown fixed** in {_place(status)}: {why}."


def _failing(status: IssueStatus, limit: int) -> str:
    run = status.run
    line = (
        f"❌ **Fails in {status.count:,} of {plural(status.total, 'model')}** in {_place(status)}"
    )
    line += "" if run.whole else " (only part of the suite ran)"
    line += f" for {name(run.target)}" if run.target else ""
    line += f", with {versions(run.tools)}."
    line += f" The compiler is at {name(run.commit[:12])}." if run.commit else ""
    line += f" Not proved for {status.unproved:,} more in its bucket." * bool(status.unproved)
    items, left = [], limit
    for source, cases in status.sources.items():
        if left > 0:
            origin = f" from {source_of(source)}" if source else ""
            items.append(f"- {', '.join(map(name, cases[:left]))}{origin}")
        left -= len(cases)
    if left < 0:
        items.append(f"- and {-left:,} more, left out to fit GitHub's size limit")
    listing = "\n".join(items)
    folded = details(plural(status.count, "model"), listing)
    return paragraphs([line, folded if status.count > MOST_UNFOLDED else listing])
