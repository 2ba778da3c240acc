"""The marked part of an issue's body, the only part that sync writes."""

import re
from dataclasses import dataclass
from typing import TypeVar

import msgspec
from markdown_it import MarkdownIt
from msgspec.structs import replace

from triage.github.errors import RegionError
from triage.github.state import (
    FORMAT_VERSION,
    BucketState,
    MarkerState,
    TrackerState,
    digest,
    unpack,
)

S = TypeVar("S", TrackerState, BucketState)

BEGIN = "<!-- triage:begin -->"
END = "<!-- triage:end -->"
MAX_BODY = 65_536
HEADROOM = 2_500  # Lets people still edit the issue, and survives a change to CRLF.

_MARKER = re.compile(r"^ {0,3}(<!--\s*triage:[^\r\n]*)", re.MULTILINE)
_STATE = re.compile(r"<!-- triage:state v(\d{1,9}) (.*) -->")
_MEND = (
    f"; keep one `{BEGIN}` line and one `{END}` line with nothing between them, "
    "or restore the body from its edit history"
)


@dataclass(frozen=True)
class Region:
    """A body in three parts. With no markers yet, the region will go after the rest."""

    before: str
    after: str
    text: str = ""  # The Markdown between the markers, with `\n` line ends.
    state: MarkerState | None = None

    @classmethod
    def find(cls, body: str) -> "Region":
        markers = list(_MARKER.finditer(body))
        lines = [marker[1].rstrip() for marker in markers]
        if not markers:
            return cls(body + "\n\n" if body else "", "")
        if lines.count(BEGIN) > 1 or lines.count(END) > 1:
            raise RegionError(f"its triage markers are doubled{_MEND}")
        if (lines[0], lines[-1]) != (BEGIN, END) or len(lines) > 3:
            raise RegionError(f"its triage markers are damaged{_MEND}")
        first, last = markers[0], markers[-1]
        inside = body[first.end() : last.start()]
        if len(lines) == 2 and inside.strip():
            raise RegionError(f"its triage markers are damaged: the state line is missing{_MEND}")
        state = _decode(lines[1]) if len(lines) == 3 else None
        text = plain_ends(_MARKER.sub("", inside))
        return cls(body[: first.start(1)], body[last.start(1) + len(END) :], text, state)

    def state_as(self, kind: type[S]) -> S | None:
        if self.state is None or isinstance(self.state, kind):
            return self.state
        raise RegionError("it can't be both a tracker and a bucket's managed issue")

    @property
    def untouched(self) -> bool:
        """Whether the text is as sync left it."""
        return self.state is not None and self.state.text == _digest_of(self.text)

    def room_for_text(self, state: MarkerState) -> int:
        """The `size` of the longest text that fits."""
        return MAX_BODY - HEADROOM - size(self._joined("", state))

    def filled(self, text: str, state: MarkerState) -> str:
        """The whole body, with everything outside the markers as it was."""
        _check_not_swallowed(self.before)
        body = self._joined(text, state)
        if size(body) > MAX_BODY:
            raise RegionError(
                f"the text around the triage region leaves it too little of GitHub's "
                f"{MAX_BODY:,} characters; shorten that text"
            )
        return body

    def _joined(self, text: str, state: MarkerState) -> str:
        text = neutralised(text).strip()
        line = _encode(replace(state, text=_digest_of(text)))
        return f"{self.before}{BEGIN}\n\n{text}\n\n{line}\n{END}{self.after}"


def size(text: str) -> int:
    """In bytes, which is within GitHub's limit however it counts characters."""
    return len(neutralised(text).encode(errors="replace"))


def neutralised(text: str) -> str:
    """`text` with nothing in it that could be taken for one of our markers."""
    return re.sub(r"<!--(?=\s*triage:)", "<!- -", text)


def plain_ends(text: str) -> str:
    """For comparing: the web editor changes line ends, and GitHub trims a body."""
    return text.replace("\r\n", "\n").strip()


def was_filed_as(body: str, key: str) -> bool:
    """Also true of a damaged region, which is no reason to file a second issue."""
    return any(f'"filed":"{key}"' in marker for marker in _MARKER.findall(body))


def was_filed(body: str) -> bool:
    """Whether triage opened it, rather than being handed it."""
    return any('"filed":"' in marker for marker in _MARKER.findall(body))


def is_sync_comment(body: str) -> bool:
    return any(marker.startswith("<!-- triage:comment ") for marker in _MARKER.findall(body))


def is_tracker(body: str) -> bool:
    return any('"kind":"tracker"' in marker for marker in _MARKER.findall(body))


def without_markers(body: str) -> str:
    """What a reader sees."""
    return plain_ends(re.sub(rf"{_MARKER.pattern}\s*", "", body, flags=re.MULTILINE))


def comment_marker(turn: int) -> str:
    return f"<!-- triage:comment v{FORMAT_VERSION} turn={turn} -->"


def _digest_of(text: str) -> str:
    return digest([line.rstrip() for line in text.split("\n")])


def _encode(state: MarkerState) -> str:
    data = msgspec.json.encode(state).decode()
    # A comment ends at the first `-->`. These characters occur only inside JSON strings.
    data = re.sub(r"[<>@]|(?<=-)-", lambda found: f"\\u{ord(found[0]):04x}", data)
    return f"<!-- triage:state v{FORMAT_VERSION} {data} -->"


def _decode(line: str) -> MarkerState:
    if not (found := _STATE.fullmatch(line)):
        raise RegionError(f"its triage markers are damaged{_MEND}")
    if int(found[1]) > FORMAT_VERSION:
        raise RegionError(f"a newer triage wrote its region (format {found[1]}); upgrade triage")
    try:
        state: MarkerState = msgspec.json.decode(found[2], type=MarkerState)
        for course in state.runs.values() if isinstance(state, BucketState) else ():
            for packed in course.members.values():
                unpack(packed)
    except (msgspec.DecodeError, ValueError, RecursionError) as error:
        raise RegionError(f"its triage state marker is damaged{_MEND}") from error
    return state


def _check_not_swallowed(before: str) -> None:
    """Inside someone's open fence, our fences would close it and let log text out."""
    last = MarkdownIt().parse(before + BEGIN)[-1]
    if last.type == "fence" or (last.type == "html_block" and _is_open_comment(last.content)):
        raise RegionError("a code fence or comment above the triage region is never closed")


def _is_open_comment(html: str) -> bool:
    above = html.removesuffix(BEGIN)
    return above.rfind("<!--") > above.rfind("-->")
