"""The map's text, changed one table at a time so that every other line stays where it is.

A whole file can't go through tomlkit: it gathers `[[bucket]]` tables that stand apart, and puts
a new key below the comment that introduces the next table.
"""

import re
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from runner.errors import InputError
from runner.toml_schema import canonical_key
from triage.workspace import ISSUE_MAP

# Strings and comments are matched whole, so that a bracket inside one is passed over.
_TOKEN = re.compile(
    r'''"""(?:\\.|[^\\])*?"{3,5}|\'\'\'.*?'{3,5}|"(?:\\.|[^"\\\n])*"|'[^'\n]*'|#[^\n]*|[^\s]''',
    re.DOTALL,
)
_LAST_LINES = re.compile(r"""^(?:witness(?:es)? = ["'{].*\n)+\Z""", re.MULTILINE)


@dataclass
class Section:
    """A header with its keys, then the blank lines and comments before the next header."""

    header: str  # Empty for the keys at the top of the file.
    body: str
    gap: str = ""

    @property
    def path(self) -> list[str]:
        return _path_of(self.header)

    def values(self) -> dict[str, Any]:
        return {canonical_key(key): value for key, value in tomllib.loads(self.body).items()}

    def set(self, key: str, value: object) -> None:
        """Set a key, or remove it if `value` is None. Comments on it stay."""
        import tomlkit  # Not at the top: most commands only read the map.

        table = tomlkit.parse(self.body)
        typed = next((name for name in table if canonical_key(name) == key), None)
        if typed is None:
            # A witness is long and not for reading, so it stays last.
            witness = _LAST_LINES.search(self.body)
            at = witness.start() if witness else len(self.body)
            line = "" if value is None else f"{key} = {to_toml(value)}\n"
            self.body = self.body[:at] + line + self.body[at:]
            return
        if value is None:
            comment = getattr(getattr(table.item(typed), "trivia", None), "comment", "")
            del table[typed]
            self.gap = f"{comment}\n{self.gap}" if comment else self.gap
        elif isinstance(array := table[typed], list) and isinstance(value, list):
            _update_array(array, value)
        elif table[typed] != value:
            table[typed] = tomlkit.value(to_toml(value))
        self.body = table.as_string()


@lru_cache(maxsize=256)
def _path_of(header: str) -> list[str]:
    """Asked of every table for every bucket of a bulk edit."""
    name = header.partition("#")[0].strip().strip("[]")
    return [canonical_key(part.strip(" \t\"'")) for part in name.split(".")]


class Draft:
    """Valid TOML with `\\n` line ends."""

    def __init__(self, text: str) -> None:
        self._sections = list(_sections(text if text.endswith("\n") else text + "\n"))

    def __str__(self) -> str:
        return "".join(s.header + s.body + s.gap for s in self._sections)

    @property
    def top(self) -> Section:
        return self._sections[0]

    def tables(self, name: str) -> list[Section]:
        """Each `[[name]]`, or the one `[name]`."""
        if name in self.top.values():
            if self.top.values()[name]:
                raise InputError(f"{ISSUE_MAP}: to edit `{name}`, write it as tables, not inline")
            self.top.set(name, None)
        return [section for section in self._sections if section.path == [name]]

    def append(self, name: str, values: Mapping[str, object], *, many: bool = True) -> Section:
        """Add a table after the last of its kind, else at the end."""
        header = f"[[{name}]]\n" if many else f"[{name}]\n"
        for other in self.tables(name):
            other.header = re.sub(r"^(\s*)\[([^][]+)\]", r"\1[[\2]]", other.header)
            # To TOML, `[[Bucket]]` and `[[bucket]]` are different lists.
            header = other.header.partition("#")[0].strip() + "\n"
        kin = [i for i, section in enumerate(self._sections) if section.path[0] == name]
        index = kin[-1] if kin else len(self._sections) - 1
        before, added = self._sections[index], Section(header, "")
        if index < len(self._sections) - 1:
            # Comments that touch the next header introduce it; the others stay with `before`.
            kept, blank, introduction = f"\n{before.gap}".rpartition("\n\n")
            before.gap = f"{kept}\n"[1:] if blank else ""
            added.gap = f"\n{introduction}" if blank else introduction
        if (text := before.header + before.body + before.gap) and not text.endswith("\n\n"):
            before.gap += "\n"
        for key, value in values.items():
            added.set(key, value)
        self._sections.insert(index + 1, added)
        return added

    def remove(self, section: Section) -> None:
        """Remove a table with its sub-tables. The comments around it stay."""
        index = next(i for i, other in enumerate(self._sections) if other is section)
        gap = self._sections.pop(index).gap
        while index < len(self._sections) and len(self._sections[index].path) > 1:
            gap = self._sections.pop(index).gap
        before = self._sections[index - 1]
        before.gap = gap if not before.gap.strip() else before.gap + gap.lstrip("\n")


def to_toml(value: object) -> str:
    """A value as it is written after `=`, on one line."""
    import tomlkit

    if isinstance(value, Mapping):
        pairs = (f"{tomlkit.key(key).as_string()} = {to_toml(v)}" for key, v in value.items())
        return f"{{ {', '.join(pairs)} }}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(to_toml, value))}]"
    if isinstance(value, str):
        # A regex or a witness reads better without doubled backslashes.
        if value.isprintable() and ("\\" in value or '"' in value):
            if "'" not in value:
                return f"'{value}'"
            if "'" * 3 not in value and "'" not in (value[0], value[-1]):
                return f"'''{value}'''"
        escaped = value.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
        escaped = re.sub("[\ud800-\udfff]", "\ufffd", escaped)
        return '"' + re.sub(r"[\x00-\x1f\x7f]", lambda c: f"\\u{ord(c[0]):04x}", escaped) + '"'
    return str(tomlkit.item(value).as_string())


def _update_array(array: list[object], wanted: list[object]) -> None:
    for index in reversed(range(len(array))):
        if array[index] not in wanted:
            del array[index]
    for value in wanted:
        if value not in array:
            array.append(value)


def _sections(text: str) -> Iterator[Section]:
    start = body = end = depth = 0  # Of the section; of its keys; after its last line of keys.
    for token in _TOKEN.finditer(text):
        if token.start() < body or token[0].startswith("#"):
            continue
        first_on_line = token.start() >= end
        line_end = text.index("\n", token.end()) + 1 if token.end() >= end else end
        if token[0] == "[" and depth == 0 and first_on_line:
            line_start = text.rfind("\n", 0, token.start()) + 1
            yield Section(text[start:body], text[body:end], text[end:line_start])
            start, body = line_start, line_end
        else:
            depth += (token[0] in "[{") - (token[0] in "]}")
        end = line_end
    yield Section(text[start:body], text[body:end], text[end:])
