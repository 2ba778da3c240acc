"""What has been learned of a bucket, in pieces that sync can add to its issue one by one."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from triage.github.render.draft import COMPONENTS, crash_site, finding_list, proof, verdict
from triage.github.render.pieces import paragraphs, sentence
from triage.github.render.steps import render_reproducers
from triage.github.state import digest
from triage.github.views import DraftView
from triage.text.markdown import details, name

HEADING = "### Learned since this was filed"
CRASH, NOTE, REPRODUCER = "crash", "note", "reproducer"
_LISTED = ("verdict", "bisected", "dispatch", "blockers")
# The first to be shown is the last to be left out.
KINDS = ("cause", "component", NOTE, *_LISTED, CRASH, REPRODUCER)

_OPENINGS = {"verdict": "From trying other flags and back ends:"}
_ROOM_FOR_REPRODUCERS = 16_000


class Lesson(NamedTuple):
    kind: str
    key: str  # A digest of the finding, whatever its wording or the number of models.
    text: str
    quotes: tuple[str, ...] = ()  # An issue that has all of these says it already.


def lessons_in(view: DraftView) -> Iterator[Lesson]:
    if view.cause or view.parts:
        said = (view.cause.trigger,) if view.cause else view.parts
        tables = paragraphs(proof(view, 1)) if view.cause else ""
        text = paragraphs([*verdict(view), tables and details("The proof", tables)])
        quotes = tuple(name(words, 300 if view.cause else 200) for words in said)
        yield Lesson("cause", digest(view.cause_ids, bool(view.cause)), text, quotes)
    if view.layer_is_learned and (component := COMPONENTS.get(view.layer)):
        text = f"**Component:** {component}."
        yield Lesson("component", digest(view.layer), text, (f"relate to?\n\n{component}",))
    for kind in _LISTED:
        if lines := [line for line in view.findings if line.lower().startswith(f"{kind}: ")]:
            text = finding_list(lines)
            shown = paragraphs([_OPENINGS.get(kind, ""), text])
            yield Lesson(kind, view.finding_keys.get(kind, ""), shown, tuple(text.split("\n")))
    if view.crash_site:
        text = paragraphs(crash_site(view))
        yield Lesson(CRASH, digest(CRASH, "\n#0 " in view.crash_site), text, (text,))
    if view.reduced and (text := render_reproducers(view, _ROOM_FOR_REPRODUCERS)):
        files = [*(view.reproducer.files.values() if view.reproducer else ())][:1]
        files += [view.lit_test.text] if view.lit_test else []
        yield Lesson(REPRODUCER, view.reduced, text, tuple(part.strip() for part in files))


def note_lesson(note: str) -> Lesson:
    words = sentence(note, 1_000)
    return Lesson(NOTE, digest(note), f"**Note:** {words}", (words,))


def told_by(view: DraftView) -> tuple[str, ...]:
    """The keys of all that a draft says, or that its filer chose to leave out."""
    keys = [lesson.key for lesson in lessons_in(view)]
    keys += [digest(view.cause_ids, False)] if view.cause else []  # Less than it says.
    keys += [note_lesson(view.note).key] if view.note else []
    keys += [view.reduced] if view.reduced else []
    return tuple(dict.fromkeys(keys))


def render_lessons(lessons: Sequence[Lesson]) -> str:
    return paragraphs([HEADING, *(lesson.text for lesson in lessons)]) if lessons else ""
