"""A plan for people, as a diff, and for scripts, as JSON."""

import difflib
import logging
from pathlib import Path
from typing import Any

from triage.github.applying import SyncResult
from triage.github.issue import IssueState
from triage.github.plan import Filing, IssueUpdate, LikelyDuplicate, Plan
from triage.github.region import Region, without_markers
from triage.github.replies import FIX_MERGED
from triage.text import one_line, printable
from triage.text.markdown import clip, code_block
from triage.text.privacy import Scrubber

JSON_VERSION = 1
MAX_SUMMARY = 2**20

_log = logging.getLogger(__name__)


def actions(plan: Plan) -> list[dict[str, Any]]:
    """In the order in which they are applied."""
    found: list[dict[str, Any]] = [
        {"action": "relink", "issue": str(r.old), "to": str(r.new), "why": r.why}
        for r in plan.relinks
    ]
    found += map(_filing, plan.filings)
    for update in plan.updates:
        found += _steps(update)
    found += [_edit("update-tracker", tracker.seen, tracker.body) for tracker in plan.trackers]
    return found


def as_json(plan: Plan, outcome: SyncResult | None = None) -> dict[str, Any]:
    return {
        "version": JSON_VERSION,
        "applied": outcome is not None,
        "actions": actions(plan),
        "closed_but_failing": list(map(str, plan.closed_but_failing)),
        "fix_merged": {str(ref): pull for ref, pull in plan.fix_merged.items()},
        "needs_reply": [reply.as_json() for reply in plan.replies],
        "open_but_passing": _left_open(plan),
        "done": outcome.done if outcome else [],
        "filed": list(map(str, outcome.filed)) if outcome else [],
        "notes": plan.notes + (outcome.notes if outcome else []),
        "problems": (outcome or plan).problems,
    }


def describe(plan: Plan, *, as_diff: bool = True) -> str:
    """The actions, then the remarks. Unless `as_diff`, a new issue's body is fit to be copied."""
    lines = [line for action in actions(plan) for line in _lines(action, as_diff)]
    return printable("\n".join([*(lines or ["Nothing to change."]), *remarks(plan)]))


def remarks(plan: Plan) -> list[str]:
    return [
        *(f"{ref}: closed but still failing" for ref in plan.closed_but_failing),
        *(f"{ref}: {FIX_MERGED}: {pull}" for ref, pull in plan.fix_merged.items()),
        *(f"{r.issue}: needs reply to {r.author}: {r.opening}" for r in plan.replies),
        *(f"{ref}: open but now passing" for ref in _left_open(plan)),
        *map(one_line, plan.notes),
    ]


def duplicates(plan: Plan) -> list[str]:
    return [duplicate_line(like) for filing in plan.filings for like in filing.duplicates]


def duplicate_line(like: LikelyDuplicate) -> str:
    return _duplicate_line(_duplicate(like))


def add_to_job_summary(path: Path, plan: Plan, outcome: SyncResult) -> None:
    """GitHub drops a summary of over 1 MiB, and with it whatever else the step wrote there."""
    problems = (f"error: {problem}" for problem in outcome.problems)
    lines = [*problems, *(outcome.done or ["Nothing changed."]), *remarks(plan), *outcome.notes]
    text = Scrubber.here(Path.home()).text("\n".join(lines))
    try:
        with path.open("ab") as file:
            # A character takes up to four bytes, and a fence can be as long as its content.
            if (room := (MAX_SUMMARY - file.tell()) // 8) > 100:
                file.write(f"\n### GitHub sync\n\n{code_block(clip(text, room))}\n".encode())
    except OSError as error:
        _log.warning("could not write the job summary %s: %s", path, error.strerror)


def _left_open(plan: Plan) -> list[str]:
    closing = {update.seen.ref for update in plan.updates if update.turn == "close"}
    return [str(ref) for ref in plan.open_but_passing if ref not in closing]


def _filing(filing: Filing) -> dict[str, Any]:
    return {
        "action": "adopt" if filing.existing else "create",
        "issue": str(filing.existing.ref) if filing.existing else None,
        "repo": filing.repo,
        "bucket": filing.bucket.id if filing.bucket else None,
        "title": filing.title,
        "body": filing.body,
        "labels": filing.labels,
        "owners": filing.bucket.owners if filing.bucket else (),
        "suggested_owners": filing.suggested,
        "duplicates": list(map(_duplicate, filing.duplicates)),
    }


def _duplicate(like: LikelyDuplicate) -> dict[str, str]:
    issue = like.issue
    return {"issue": str(issue.ref), "state": issue.label, "title": issue.title, "why": like.why}


def _steps(update: IssueUpdate) -> list[dict[str, Any]]:
    steps: list[dict[str, Any]] = []
    if claim := update.claim:
        steps += [
            {"action": "set-owners", "bucket": bucket.id, "owners": claim.applied_to(bucket.owners)}
            for bucket in claim.buckets
        ]
    steps += [{"action": "unassign", "login": login} for login in update.unassign]
    steps += [{"action": "assign", "login": login} for login in update.assign]
    if update.turn:
        steps.append({"action": update.turn, "comment": update.comment})
    if update.new_title:
        steps.append({"action": "retitle", "title": update.new_title})
    body = Region.find(update.seen.body or "").filled(update.text, update.state)
    about = {"issue": str(update.seen.ref)}
    return [*(step | about for step in steps), _edit("update-issue", update.seen, body)]


def _edit(action: str, seen: IssueState, body: str) -> dict[str, Any]:
    old, new = (without_markers(text).splitlines() for text in (seen.body or "", body))
    diff = difflib.unified_diff(old, new, str(seen.ref), f"{seen.ref} (planned)", n=1, lineterm="")
    return {"action": action, "issue": str(seen.ref), "body": body, "diff": "\n".join(diff)}


def _lines(action: dict[str, Any], as_diff: bool) -> list[str]:
    issue = action["issue"]
    match action["action"]:
        case "relink":
            how = "has moved to" if action["why"] == "moved" else "is a duplicate of"
            return [f"{issue}: {how} {action['to']}; link that instead"]
        case "create":
            return _draft_lines(action, as_diff)
        case "adopt":
            return [f"{issue}: was filed already as {action['title']}; use that"]
        case "set-owners":
            owners = ", ".join(action["owners"]) or "nobody"
            return [f"{issue}: as on GitHub, {action['bucket']} will be owned by {owners}"]
        case "assign" | "unassign":
            return [f"{issue}: {action['action']} {action['login']}"]
        case "retitle":
            return [f"{issue}: retitle it {action['title']}"]
        case "close" | "reopen":
            return [f"{issue}: {action['action']}, with the comment", *_added(action["comment"])]
        case _:
            return [action["diff"] or f"{issue}: record the sync's state; nothing visible changes"]


def _draft_lines(action: dict[str, Any], as_diff: bool) -> list[str]:
    facts = {
        "labels": action["labels"],
        "assign": action["owners"],
        "suggested owner (see `triage assign`)": action["suggested_owners"],
    }
    repo = action["repo"] or "a repository still to be chosen"
    heading, body = f"new issue in {repo}: {action['title']}", without_markers(action["body"])
    return [
        *([f"+++ {heading}", *_added(body)] if as_diff else [heading, "", body, ""]),
        *(f"{what}: {', '.join(items)}" for what, items in facts.items() if items),
        *map(_duplicate_line, action["duplicates"]),
    ]


def _duplicate_line(found: dict[str, str]) -> str:
    title = one_line(found["title"])
    return f"likely duplicate: {found['issue']} ({found['state']}, {found['why']}) {title}"


def _added(text: str) -> list[str]:
    return [f"+{line}" for line in text.split("\n")]
