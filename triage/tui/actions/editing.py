"""Owners, issues, notes and muting. Each edit is one step for undo, however many buckets it has."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from classifiers.signature import LAYERS
from runner.errors import InputError
from triage.buckets import Bucket
from triage.buckets.board import counts_in
from triage.buckets.describe import likely_owners
from triage.issue_map import Edit, edits
from triage.issue_map.muting import UNTIL_FORMS, parse_until
from triage.issue_map.names import distinct, parse_issues, parse_logins
from triage.issue_map.schema import PRIORITIES
from triage.text import plural, some
from triage.tui.protocols import Ui
from triage.tui.screens.dialogs import Choice, Confirm, Picker, Prompt
from triage.tui.selection import about
from triage.tui.view_data import ViewData
from triage.tui.widgets.entry import words_from

T = TypeVar("T")

_LINE_END = " ↵ "  # A note is edited on one line.

# Dialogs save only what was added and removed, never the whole list, so that they can't undo
# what someone else did to the bucket while they were open.


def save(ui: Ui, edit: Edit) -> None:
    def saved(text: str) -> None:
        ui.clear_marks()
        ui.host.tell(text)

    ui.host.work(lambda: ui.host.session.save(edit), saved)


def undo(ui: Ui) -> None:
    ui.host.work(ui.host.session.undo, ui.host.tell)


def redo(ui: Ui) -> None:
    ui.host.work(ui.host.session.redo, ui.host.tell)


def assign(ui: Ui) -> None:
    from triage.github import identity

    view_data, buckets = ui.selection.view_data, ui.selection.buckets()
    known = identity.known_logins(view_data.board.issue_map, view_data.state.issues)
    queried: list[str] = []
    likely = _commonest(login for b in buckets for login in likely_owners(view_data.board, b))
    present = distinct(login for bucket in buckets for login in bucket.owners)
    likely = _without(likely or _owners_of_the_like(view_data, buckets), present)

    def read(text: str) -> Edit:
        logins = identity.with_me(parse_logins([text]), view_data.queries.workspace)
        if typos := identity.likely_typos(_without(logins, queried), known).items():
            queried.extend(logins)
            raise InputError(f"{identity.describe_typo(*min(typos))} Enter keeps it.")
        kept = {login.casefold() for login in logins}
        adding = [edits.set_owners(b, _without(logins, b.owners), "add") for b in buckets]
        gone = [login for login in present if login.casefold() not in kept]
        steps = [Edit.each(adding), _each(buckets, lambda b: edits.set_owners(b, gone, "remove"))]
        return Edit.of(steps, f"assign {_name(buckets)} to {', '.join(logins) or 'nobody'}")

    hint = "GitHub logins, or me. Empty for nobody."
    hint += f" Suggested: {some(likely, 3)}." if likely else ""
    hint += f" It replaces {some(list(present))}." if present and len(buckets) > 1 else ""
    value = " ".join(_shared(b.owners for b in buckets) if present else likely[:1])
    completer = words_from(distinct([*likely, *known]))
    prompt = Prompt("Assign", about(buckets), hint, read, value, replace=True, completer=completer)
    ui.ask(prompt, lambda edit: save(ui, edit))


def link(ui: Ui) -> None:
    buckets = ui.selection.buckets()
    shown = _shared(bucket.issues for bucket in buckets)
    repos = known_repos(ui.selection.view_data)

    def read(text: str) -> Edit:
        refs = parse_issues([text])
        new, gone = _without(refs, shown), _without(shown, refs)
        steps = [
            _each(buckets, lambda bucket: edits.set_issues(bucket, new)),
            _each(buckets, lambda bucket: edits.set_issues(bucket, gone, "remove")),
        ]
        return Edit.of(
            steps, f"link {_name(buckets)} to {some(list(map(str, refs))) or 'no issue'}"
        )

    def complete(word: str) -> list[str]:
        if word.lstrip("#").isdigit():
            return [f"{repo}#{word.lstrip('#')}" for repo in repos]
        return [f"{repo}#" for repo in words_from(repos)(word)]

    hint = "OWNER/REPO#N or a URL. Delete one to unlink it."
    value = "".join(f"{ref} " for ref in shown)
    prompt = Prompt("Link", about(buckets), hint, read, value, completer=complete)
    ui.ask(prompt, lambda edit: save(ui, edit))


def note(ui: Ui) -> None:
    buckets = ui.selection.buckets()
    seen = buckets[0].note if len(buckets) == 1 else ""

    def read(text: str) -> Edit:
        typed = text.replace(_LINE_END, "\n")
        if len(buckets) == 1:
            return edits.revise_note(buckets[0], seen, typed)
        if not typed.strip():
            raise InputError("Type the line to add to their notes.")
        notes = [edits.revise_note(b, b.note, f"{b.note}\n{typed}") for b in buckets]
        return Edit.each(notes, f"add to the notes of {_name(buckets)}")

    hint = "Empty removes the note." if len(buckets) == 1 else "It is added to each one's note."
    prompt = Prompt("Note", about(buckets), hint, read, seen.replace("\n", _LINE_END))
    ui.ask(prompt, lambda edit: save(ui, edit))


def retitle(ui: Ui) -> None:
    bucket = ui.selection.bucket("a title")
    hint = "Empty goes back to the signature's own."
    prompt = Prompt(
        "Title", about([bucket]), hint, lambda t: edits.set_title(bucket, t), bucket.title
    )
    ui.ask(prompt, lambda edit: save(ui, edit))


def set_layer(ui: Ui) -> None:
    buckets = ui.selection.buckets()

    def chosen(layer: str) -> None:
        steps = [edits.set_layer(bucket, layer) for bucket in buckets]
        save(ui, Edit.each(steps, f"set the layer of {_name(buckets)} to {layer or 'its own'}"))

    choices = [Choice[str](layer, layer) for layer in LAYERS]
    picker = Picker(
        f"The layer of {_name(buckets)}",
        [*choices, Choice("", "its own", "as the classifier and probes have it")],
        LAYERS.index(buckets[0].layer),
    )
    ui.ask(picker, chosen)


def mute(ui: Ui) -> None:
    buckets = ui.selection.buckets()
    muting = not all(bucket.muted for bucket in buckets)
    verb = "mute" if muting else "unmute"
    edit = Edit.each([edits.set_muted(b, muting) for b in buckets], f"{verb} {_name(buckets)}")
    if len(buckets) == 1:
        save(ui, edit)
    else:
        ui.ask(Confirm(verb.capitalize(), about(buckets), verb), lambda _: save(ui, edit))


def mute_until(ui: Ui) -> None:
    view_data, buckets = ui.selection.view_data, ui.selection.buckets()

    def ask(_: object) -> None:
        state = ui.host.session.state
        runs = state.night if state and state.has_overview else [view_data.board]

        def read(text: str) -> Edit:
            ends = [parse_until([text], list(counts_in(runs, bucket))) for bucket in buckets]
            steps = [
                edits.set_muted(b, bool(end), end) for b, end in zip(buckets, ends, strict=True)
            ]
            verb = f"mute {_name(buckets)} {ends[0]}" if ends[0] else f"unmute {_name(buckets)}"
            return Edit.each(steps, verb)

        hint = f"{UNTIL_FORMS.capitalize()}; or several. Empty unmutes."
        complete = words_from(["release", "growth"])
        prompt = Prompt("Mute until", about(buckets), hint, read, completer=complete)
        ui.ask(prompt, lambda edit: save(ui, edit))

    # Growth is measured in every run of the night, and not only in this one.
    unread = view_data.state.has_overview and not view_data.state.night
    ui.host.work(lambda: unread and ui.host.session.read_night(), ask)


def set_priority(ui: Ui) -> None:
    buckets = ui.selection.buckets()

    def chosen(priority: str) -> None:
        steps = [edits.set_priority(bucket, priority) for bucket in buckets]
        save(ui, Edit.each(steps, f"give {_name(buckets)} {priority} priority"))

    remarks = {"high": "first in the inbox", "normal": "", "low": "last, and needs no issue"}
    choices = [Choice[str](priority, priority, remarks[priority]) for priority in PRIORITIES]
    start = PRIORITIES.index(buckets[0].priority)
    ui.ask(Picker(f"The priority of {_name(buckets)}", choices, start), chosen)


def _without(items: Iterable[T], others: Sequence[T]) -> list[T]:
    return [item for item in items if item not in others]


def _each(buckets: Sequence[Bucket], edit: Callable[[Bucket], Edit]) -> Edit:
    return Edit.each([edit(bucket) for bucket in buckets])


def _name(buckets: Sequence[Bucket]) -> str:
    return buckets[0].id if len(buckets) == 1 else plural(len(buckets), "bucket")


def _shared(lists: Iterable[Sequence[T]]) -> list[T]:
    first, *others = lists
    return [item for item in first if all(item in other for other in others)]


def _commonest(items: Iterable[str]) -> list[str]:
    return [item for item, _ in Counter(items).most_common()]


def _owners_of_the_like(view_data: ViewData, buckets: Sequence[Bucket]) -> list[str]:
    """Where no route names anyone: who has the linked issues, or other buckets with this op."""
    issues = (view_data.state.issues.get(ref) for bucket in buckets for ref in bucket.issues)
    ops = {bucket.op for bucket in buckets} - {None}
    alike = (bucket for bucket in view_data.known if bucket.owners and bucket.op in ops)
    assignees = [login for issue in issues if issue for login in issue.assignees]
    return _commonest(assignees or (login for bucket in alike for login in bucket.owners))


def known_repos(view_data: ViewData) -> list[str]:
    decisions = view_data.board.issue_map
    repos = [ref.repo for bucket in decisions.buckets for ref in bucket.issues]
    repos += [route.repo for route in decisions.routes if route.repo]
    return _commonest([*repos, *(tracker.ref.repo for tracker in decisions.trackers)])
