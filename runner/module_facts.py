"""Asking the compiler what it put in a module, which it tells at no cost while it compiles."""

from collections.abc import Iterable

import msgspec
from msgspec import Struct, field

from runner.cache import Record
from runner.results import ModuleFacts

STATISTICS = "triage-statistics.json"
_OPTION = "iree-scheduling-dump-statistics"
FLAGS = (f"--{_OPTION}-format=json", f"--{_OPTION}-file={STATISTICS}")


class _Execution(Struct, rename="kebab"):
    dispatch_count: int | None = None
    transient_memory_size: int | None = None


class _Aggregate(Struct):
    execution: _Execution


class _Statistics(Struct):
    aggregate: _Aggregate = field(name="stream-aggregate")


def asks_for_statistics(flags: Iterable[str]) -> bool:
    """Then the user's own request stands, as the compiler takes only one."""
    return any(_OPTION in flag for flag in flags)


def failed_for_asking(record: Record) -> bool:
    """The compiler lacks the flags, or it died between opening their file and filling it."""
    opened = record.files.get(STATISTICS)
    refused = f"Unknown command line argument '--{_OPTION}".encode() in record.log
    return record.exit_code != 0 and (refused or (opened is not None and not opened.size))


def read_module_facts(size: int, statistics: bytes) -> ModuleFacts:
    """Only the size, where the statistics are missing or in a form that we don't know."""
    try:
        execution = msgspec.json.decode(statistics, type=_Statistics).aggregate.execution
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return ModuleFacts(size)
    return ModuleFacts(size, execution.dispatch_count, execution.transient_memory_size)
