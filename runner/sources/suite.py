"""Reading a suite file into cases."""

import logging
import math
import os
import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TypeVar

from msgspec.structs import replace

from runner.case import FLAG_FIELDS, Case, Options
from runner.control import Observer
from runner.errors import InputError
from runner.files import read_text, typed_path
from runner.machine import parse_size
from runner.named_paths import writes_files
from runner.sources.expand import expand_source
from runner.sources.suite_schema import SUITE_VERSION, CaseEntry, Config, SuiteFile
from runner.sources.syntax import is_local, is_url
from runner.targets import Target
from runner.toml_schema import parse_toml
from runner.toolchain.provider import is_library

OptionsT = TypeVar("OptionsT", bound=Options)
FlagsT = TypeVar("FlagsT", bound=Options | Target)

_log = logging.getLogger(__name__)


def matches(name: str, patterns: Iterable[str]) -> bool:
    """Patterns match whole names. A name with brackets in it also matches itself."""
    return any(name == pattern or fnmatchcase(name, pattern) for pattern in patterns)


def read_suite(path: Path) -> SuiteFile:
    """The suite, with every path in it made absolute."""
    suite = parse_toml(read_text(path), path, SuiteFile, SUITE_VERSION)
    base = path.absolute().parent
    if not suite.case:
        raise InputError(f"{path}: no cases; add a [[case]] with a `source`")
    try:
        return replace(
            suite,
            defaults=anchored(suite.defaults, base),
            case=tuple(anchored(entry, base) for entry in suite.case),
            override=tuple(anchored(override, base) for override in suite.override),
            config={name: anchored(config, base) for name, config in suite.config.items()},
            target={name: _anchor_flags(target, base) for name, target in suite.target.items()},
        )
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def suite_cases(suite: SuiteFile, path: Path, observer: Observer) -> list[Case]:
    """Each case with the options that are its own, to be laid over the whole run's."""
    cases = []
    for number, entry in enumerate(suite.case, 1):
        try:
            cases += _entry_cases(entry, path.absolute().parent, observer)
        except InputError as error:
            raise InputError(f"{path}: case #{number}: {error}") from error
    for number, override in enumerate(suite.override, 1):
        chosen = [i for i, case in enumerate(cases) if matches(case.name, override.cases)]
        if not chosen:
            _log.warning("%s: override #%d matches no case", path, number)
        for index in chosen:
            cases[index] = replace(cases[index], options=cases[index].options.then(override))
    return cases


def anchored(options: OptionsT, base: Path) -> OptionsT:
    """Checked, and with absolute paths, as stages run in each case's own folder."""
    if options.memory_limit is not None:
        parse_size(options.memory_limit)
    for name, spec in options.inputs.items():
        if not _finite([spec.range, spec.value]):
            raise InputError(f"input {name!r}: give inf or nan in a `file`")
        if spec.range and spec.range[0] > spec.range[1]:
            raise InputError(f"input {name!r}: its range must go from low to high")
    inputs = {
        name: replace(spec, file=_existing(spec.file, base))
        for name, spec in options.inputs.items()
    }
    if isinstance(options, Config):
        options = replace(options, **_anchored_provider(options, base))
    return replace(_anchor_flags(options, base), data=_existing(options.data, base), inputs=inputs)


def _anchored_provider(config: Config, base: Path) -> dict[str, object]:
    provider = config.provider
    if provider and is_library(provider):
        # Whether it exists matters only to the configuration that is run.
        path = base / typed_path(provider)
        provider = str(path.parent.resolve() / path.name)
    options = {}
    for key, value in config.provider_options.items():
        if not key or "=" in key:
            raise InputError(f"{key!r} can't be the name of a provider's option")
        options[key] = _anchor(f"={value}", base)[1:]
    return {"provider": provider, "provider_options": options}


def _finite(value: object) -> bool:
    """Options reach a stage as JSON, which would turn any other number into null."""
    if isinstance(value, list | tuple):
        return all(map(_finite, value))
    return not isinstance(value, float) or math.isfinite(value)


def _entry_cases(entry: CaseEntry, base: Path, observer: Observer) -> list[Case]:
    source = entry.source.strip()
    source = _as_on_this_system(source, base) if is_local(source) else source
    sha256 = entry.sha256 and entry.sha256.strip().lower().removeprefix("sha256:")
    if (sha256 or entry.file) and not is_url(source):
        raise InputError("`sha256` and `file` are only for URLs")
    if sha256 and not re.fullmatch(r"[0-9a-f]{64}", sha256):
        raise InputError("`sha256` must be 64 hexadecimal digits")
    cases = [
        case
        for case in expand_source(source, base, observer)
        if matches(case.name, entry.only or ["*"]) and not matches(case.name, entry.exclude)
    ]
    for pattern in entry.only:
        if not any(matches(case.name, [pattern]) for case in cases):
            _log.warning("%s has no case %r", source, pattern)
    if entry.name and len(cases) > 1:
        raise InputError(f"`name` is for one model, but {source} has {len(cases)}")
    options = Options().then(entry)
    return [
        replace(case, name=entry.name or case.name, options=options, sha256=sha256, file=entry.file)
        for case in cases
    ]


def _as_on_this_system(path: str, base: Path) -> str:
    # Unlike `Path.exists`, this does not raise for a name that is too long.
    return path if os.path.exists(base / path) else path.replace("\\", "/")  # noqa: PTH110


def _existing(path: str | None, base: Path) -> str | None:
    if path is None:
        return None
    full = base / typed_path(_as_on_this_system(path, base))
    if not os.path.exists(full):  # noqa: PTH110
        raise InputError(f"{path}: no such file or folder")
    return str(full.resolve())


def _one_to_a_word(typed: Iterable[str]) -> list[str]:
    """Flags as `--name=value`, however they were copied from a command line."""
    flags: list[str] = []
    for word in (word for text in typed for word in re.split(r"(?<!\s)\s+(?=--\w)", text.strip())):
        if flags and re.fullmatch(r"--[\w-]+", flags[-1]) and re.match(r"[^-@]", word):
            flags[-1] += f"={word}"
        elif word:
            flags.append(re.sub(r"^(--[\w-]+)\s+(?![-@\s])", r"\1=", word))
    return flags


def _anchor(flag: str, base: Path) -> str:
    # Only what looks like a file and is one: a value such as `host` must stay as it is.
    match = re.fullmatch(r"(.*[=@])([^=@]*[./][^=@]*)(@\w+)?", flag)
    match = match or re.fullmatch(r"(@|--flagfile=|--[\w-]+-(?:from|path|dir)=)([\w -]+)()", flag)
    if match and len(match[2]) < 250:
        path = base / match[2]
        if path.is_file() or (path.is_dir() and not writes_files(flag)):
            return f"{match[1]}{path.resolve()}{match[3] or ''}"
    return flag


def _anchor_flags(holder: FlagsT, base: Path) -> FlagsT:
    flags = {
        name: tuple(_anchor(flag, base) for flag in _one_to_a_word(getattr(holder, name)))
        for name in FLAG_FIELDS
    }
    return replace(holder, **flags)
