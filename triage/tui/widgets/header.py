"""The top of the screen: which run this is, how far its cases got, and what to beware of."""

from collections.abc import Iterator, Sequence

from triage.buckets.board import describe_run
from triage.overview import phrases
from triage.overview.runs import NightRun
from triage.snapshots import latest_whole
from triage.snapshots.funnel import Funnel
from triage.text import clip, one_line
from triage.tui.jobs import Task
from triage.tui.lines import Line, Span, bar, cells_of, fitted, wrapped
from triage.tui.view_data import ViewData

_BAR = 12


def header_lines(view_data: ViewData | None, problem: str, width: int) -> list[Line]:
    """The run and its funnel share a line if both fit."""
    lines: list[Line] = [[("triage", "strong")]]
    if view_data:
        run, counts = _run(view_data), _funnel(view_data)
        gap = width - cells_of(run) - cells_of(counts)
        lines = [[*run, (" " * gap, ""), *counts]]
        if gap < 2:
            lines = [fitted(run, width), *_squeezed(counts, width)]
    for warning in _warnings(view_data, problem):
        lines += wrapped(f"! {one_line(warning)}", width, "bad strong", most=2)
    return lines


def night_header_lines(view_data: ViewData, problem: str, width: int, height: int) -> list[Line]:
    """The notices take a sixth of the screen at most."""
    night, answer = view_data.night, view_data.queries.night.answer
    assert night
    title = [(phrases.night_title(night), "strong"), (f" · {phrases.night_score(night)}", "")]
    if answer.busy and not answer.value:
        title.append((" · looking for outages…", "quiet"))
    texts = [f"Showing the last good map. {problem}"] * bool(problem)
    texts += [f"History can't be read: {answer.problem}"] * bool(answer.problem)
    texts += map(str, (*phrases.night_notices(night), *phrases.slowdown_notices(night)))
    room = max(height // 6, 2)
    if len(texts) > room:
        texts[room - 1 :] = [f"And {len(texts) - room + 1:,} more, which `triage overview` lists."]
    rows = min(room // max(len(texts), 1), 2)
    notices = (wrapped(f"! {one_line(text)}", width, "bad strong", rows) for text in texts)
    return [fitted(title, width), *(line for notice in notices for line in notice)]


def job_lines(active: Sequence[Task], reading: str, width: int) -> list[Line]:
    if not active:
        return [[(f"{reading}…", "quiet")]] if reading else []
    job = active[0]
    done, total = job.share
    line = [(clip(one_line(job.title), width // 3), "strong"), (" ", "")]
    if total:
        filled = bar(done / total, _BAR)
        line += [(filled, "key"), ("·" * (_BAR - len(filled)), "quiet"), (f" {done}/{total} ", "")]
    doing = "stopping" if job.cancel.is_set() else one_line(job.text)
    line.append((f"{job.seconds:.0f} s  {doing}", "quiet"))
    waiting = f"  +{len(active) - 1} waiting" if len(active) > 1 else ""
    end = [(waiting, ""), ("  X", "key"), (" cancel", "")]
    left = fitted(line, width - cells_of(end))
    return [[*left, (" " * (width - cells_of(left) - cells_of(end)), ""), *end]]


def _run(view_data: ViewData) -> list[Span]:
    snapshot, since_baseline = view_data.board.snapshot, view_data.since_baseline
    name, *details = map(one_line, describe_run(snapshot))
    spans = [(name, "strong"), *((f" · {detail}", "quiet") for detail in details)]
    if not snapshot.whole:
        spans[-1] = spans[-1][0], "warn"
    if not snapshot.info.finished and snapshot.info.planned:
        spans.append(
            (f": {view_data.board.funnel.total:,} of {snapshot.info.planned:,} so far", "warn")
        )
    if view_data.later:
        spans.append((f" · ↻ {len(view_data.later):,} rerun", "warn"))
    if since_baseline.previous:
        spans.append((f" · since {one_line(since_baseline.previous.id)}", "quiet"))
    return spans


def _funnel(view_data: ViewData) -> list[Span]:
    now, old = view_data.board.funnel, view_data.since_baseline.funnel
    compared = view_data.compared
    before, after = (_counts(old), _counts(compared.board.funnel)) if old and compared else ({}, {})
    spans: list[Span] = []
    for step, count in [("", now.total), *now.steps()]:
        spans += [(f" → {step} ", "quiet")] if step else []
        spans.append((str(count), "good strong" if step == "pass" else "strong"))
        if step in before and (delta := after.get(step, 0) - before[step]):
            spans.append((f" {delta:+}", "quiet" if not step else "good" if delta > 0 else "bad"))
    spans += [(now.caveat, "warn")] if now.inconclusive else []
    return [*spans, (f" ({now.skips} skipped)" if now.skips else "", "quiet")]


def _squeezed(funnel: list[Span], width: int) -> list[Line]:
    """The arrows give way first. After that it takes two rows, parted between steps."""
    for line in (funnel, [(text.replace(" → ", "  "), tone) for text, tone in funnel]):
        if cells_of(line) <= width:
            return [line]
    starts = (n for n, (text, _) in enumerate(funnel) if "→" in text)
    at = max((n for n in starts if cells_of(funnel[:n]) <= width), default=1)
    return [funnel[:at], fitted(funnel[at:], width)]


def _counts(funnel: Funnel) -> dict[str, int]:
    return dict([("", funnel.total), *funnel.passed.items(), ("pass", funnel.passes)])


def _warnings(view_data: ViewData | None, problem: str) -> Iterator[str]:
    if problem:
        yield f"Showing the last good map. {problem}"
    if view_data is None:
        return
    since_baseline, info = view_data.since_baseline, view_data.board.snapshot.info
    if damage := view_data.board.snapshot.damage:
        yield f"{damage}. To mend it, {view_data.board.snapshot.mending}"
    pasts = view_data.queries.night.answer.value or {}
    if (loss := since_baseline.loss).outage:
        yield f"{loss.kind.capitalize()}: {loss}. Suspect the machine."
    elif (past := pasts.get(view_data.board.snapshot.id)) and past.outage:
        yield f"Outage: {phrases.describe_outage(NightRun(view_data.board, past))}"
    if remark := since_baseline.baseline.remark:
        yield remark
    if info.partial and (whole := latest_whole(view_data.state.snapshots, info.suite, info.config)):
        yield f"Only part of the suite ran. S opens the whole run, {whole.id}."
    if trouble := view_data.queries.since_baseline.answer.problem:
        yield f"History can't be read: {trouble}"
