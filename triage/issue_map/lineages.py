"""What a map's witnesses are called today, kept so that opening it classifies none of them."""

from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

import classifiers
from runner.files import read_disposable, write_atomic


class _Answers(Struct):
    """Each rests on nothing but its question and the classifiers' `version`."""

    version: str
    ids: dict[tuple[str, str | None], str] = {}
    misread: dict[str, str | None] = {}


class Lineages:
    def __init__(self, store: Path | None = None) -> None:
        self._store, self._asked = store, _Answers(classifiers.VERSION)
        kept = store and read_disposable(store, _Answers, msgspec.msgpack.decode)
        self._kept = kept if kept and kept.version == classifiers.VERSION else _Answers("")

    def current_id(self, signature_id: str, witness: str | None) -> str:
        key = signature_id, witness
        found = self._asked.ids[key] = self._kept.ids.get(key) or classifiers.current_id(*key)
        return found

    def misreading_in(self, witness: str) -> str | None:
        kept = self._kept.misread
        found = kept[witness] if witness in kept else classifiers.misreading_in(witness)
        self._asked.misread[witness] = found
        return found

    def save(self) -> None:
        """Only what was asked, and only where triage keeps its state already."""
        worth_keeping = self._asked.ids and self._asked != self._kept
        if worth_keeping and self._store and self._store.parent.is_dir():
            with suppress(OSError):
                write_atomic(self._store, msgspec.msgpack.encode(self._asked), durable=False)
