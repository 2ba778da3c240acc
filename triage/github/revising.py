"""A person's changes to a draft. What they typed is kept until the issue is filed."""

import csv
import dataclasses
import io
import re
from collections.abc import Iterable
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from runner.errors import InputError, TriageError
from runner.files import write_atomic
from triage.github.errors import RegionError
from triage.github.plan import Filing
from triage.github.region import Region, neutralised
from triage.github.render.draft import MAX_TITLE, issue_title
from triage.github.state import BucketState, digest
from triage.issue_map.github_schema import MAX_LABEL
from triage.issue_map.names import distinct
from triage.text import one_line
from triage.text.editor import edit_text
from triage.text.privacy import Scrubber
from triage.workspace import Workspace

_FORM = re.compile(r"\s*+([^\n]*)\n?(?:labels:([^\n]*))?(.*)", re.DOTALL | re.IGNORECASE)


class DraftText(Struct, frozen=True):
    """In an editor: the title, then a line `Labels: a, b`, then the text above the region."""

    title: str
    labels: tuple[str, ...]
    text: str

    @classmethod
    def of(cls, filing: Filing) -> "DraftText":
        return cls(filing.title, filing.labels, Region.find(filing.body).before.strip())

    @classmethod
    def parse(cls, typed: str) -> "DraftText":
        found = _FORM.fullmatch(typed)
        assert found, "every part of the form is optional"
        return cls(parse_title(found[1]), parse_labels([found[2] or ""]), found[3].strip())

    def __str__(self) -> str:
        labels = io.StringIO()
        csv.writer(labels, lineterminator="").writerow(self.labels)
        return f"{self.title}\nLabels: {labels.getvalue()}\n\n{self.text}\n"


class _Edited(Struct):
    typed: str
    told: tuple[str, ...]  # The findings that the draft had then. Sync adds those made since.


def parse_title(typed: str) -> str:
    title = one_line(" ".join(typed.split()))
    if not title or issue_title(title) != title:
        raise InputError(f"an issue's title has 1 to {MAX_TITLE} characters")
    return title


def parse_labels(typed: Iterable[str]) -> tuple[str, ...]:
    """With commas between them, and quotes around one that has a comma."""
    try:
        rows = [next(csv.reader([" ".join(text.split())], skipinitialspace=True)) for text in typed]
    except csv.Error as error:
        raise InputError(f"the labels can't be read: {error}") from error
    labels = [label.strip() for row in rows for label in row if label.strip()]
    for label in labels:
        if len(label) > MAX_LABEL or not label.isprintable():
            raise InputError(f"{label[:80]!r}: a label has 1 to {MAX_LABEL} printable characters")
    return distinct(labels)


def revised(filing: Filing, wording: DraftText, told: tuple[str, ...] | None = None) -> Filing:
    region = Region.find(filing.body)
    state = region.state_as(BucketState)
    assert state and filing.bucket, "only a bucket's draft is revised"
    if wording.title != filing.title:
        state = replace(state, title=digest(wording.title), named=digest(filing.bucket.title))
    state = state if told is None else replace(state, told=told)
    above = Region(neutralised(wording.text) + "\n\n" * bool(wording.text), "")
    try:
        body = above.filled(region.text, state)
    except RegionError as error:
        raise InputError(str(error)) from error
    return dataclasses.replace(
        filing, title=wording.title, labels=wording.labels, body=body, flaw=""
    )


def edit(workspace: Workspace, filing: Filing) -> Filing:
    """In the person's editor, which has the terminal meanwhile. Emptying it starts afresh."""
    path = edits_path(workspace, filing)
    kept = _read(path)
    shown = kept.typed if kept and filing.flaw else str(DraftText.of(filing))
    if not (typed := edit_text(shown, "issue.md")).strip():
        path.unlink(missing_ok=True)
        raise TriageError("cancelled: the draft was emptied, so its edits are forgotten")
    if typed == shown and not kept:
        return filing  # Keeping it would shut later findings out of the draft.
    state = Region.find(filing.body).state_as(BucketState) or BucketState()
    workspace.ensure_state()
    path.parent.mkdir(exist_ok=True)
    write_atomic(path, msgspec.json.encode(_Edited(typed, kept.told if kept else state.told)))
    return with_edits(workspace, filing)


def with_edits(workspace: Workspace, filing: Filing) -> Filing:
    """As it was last edited here, if it was."""
    if not (kept := _read(path := edits_path(workspace, filing))):
        return filing
    try:
        wording = Scrubber.here(workspace.root).everything_in(DraftText.parse(kept.typed))
        return revised(filing, wording, kept.told)
    except InputError as error:
        # It can still be shown and edited, but not filed.
        return dataclasses.replace(filing, flaw=f"{path}: {error}; edit the draft again")


def edits_path(workspace: Workspace, filing: Filing) -> Path:
    return workspace.state / "drafts" / f"{filing.key}.json"


def _read(path: Path) -> _Edited | None:
    try:
        return msgspec.json.decode(path.read_bytes(), type=_Edited)
    except FileNotFoundError:
        return None
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{path}: the edited draft is damaged ({error}); delete it") from error
