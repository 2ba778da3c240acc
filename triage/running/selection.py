"""The cases that a request names, with the configuration that they run in."""

import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from runner.case import Case, Options
from runner.control import Observer
from runner.errors import InputError
from runner.routes import find_route
from runner.sources.expand import expand_source
from runner.sources.local import case_names, has_usual_name
from runner.sources.name_lists import picked_suite, read_name_list
from runner.sources.suite import anchored, matches, read_suite, suite_cases
from runner.sources.suite_schema import Config, SuiteFile
from runner.sources.syntax import is_local, without_secrets
from runner.targets import Target
from runner.toml_schema import did_you_mean
from triage.running.request import RunRequest

MAX_CASES = 200_000


class Selection(NamedTuple):
    suite: str
    cases: list[Case]
    config: Config
    targets: dict[str, Target]
    partial: bool
    picked: bool = False


def select(request: RunRequest, observer: Observer) -> Selection:
    suite_files = [source for source in request.sources if _is_suite_file(source)]
    if suite_files and len(request.sources) > 1:
        raise InputError(f"{suite_files[0]}: run a suite file by itself, or add the rest to it")
    if suite_files:
        path = request.path(suite_files[0])
        suite = read_suite(path)
        config = _configuration(suite, request.config, path)
        cases, name = suite_cases(suite, path, observer), suite.name or path.stem
    else:
        suite, config = SuiteFile(), Config()
        cases, name = _plain_cases(request, observer), _suite_name(request)
    _check_names(cases)
    config = config.overridden_by(anchored(request.overrides, Path(request.base)))
    picked_from = request.tests_file and picked_suite(request.path(request.tests_file))
    if picked_from:
        name = picked_from
    elif request.tests_file:
        # A list defines a suite of its own, as nightly jobs use one list each.
        name += f"+{Path(request.tests_file).stem}"
    listed = _apply_lists(cases, request)
    chosen = _apply_keywords(listed, request.keywords)
    shared: dict[int, Options] = {}  # Thousands of cases usually have the same options.
    for case in chosen:
        if id(case.options) not in shared:
            shared[id(case.options)] = config.then(case.options)
    chosen = [replace(case, options=shared[id(case.options)]) for case in chosen]
    partial, picked = bool(request.keywords or picked_from), bool(picked_from)
    return Selection(request.suite or name, chosen, config, suite.target, partial, picked)


def _is_suite_file(source: str) -> bool:
    return is_local(source) and source.lower().endswith(".toml")


def _configuration(suite: SuiteFile, name: str | None, path: Path) -> Config:
    try:
        for config in (suite.defaults, *suite.config.values()):
            find_route(config.route)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    if name not in (None, "default", *suite.config) and suite.config:
        hint = did_you_mean(name or "", suite.config) or f"; it has {', '.join(suite.config)}"
        raise InputError(f"{path}: no configuration {name!r}{hint}")
    return suite.defaults.overridden_by(suite.config.get(name or "default", Config()))


def _plain_cases(request: RunRequest, observer: Observer) -> list[Case]:
    found = {
        case.source: case
        for source in request.sources
        for case in expand_source(source, Path(request.base), observer)
    }
    # Named together, so that `a/x.onnx b/x.onnx` gets the names that their folder would give.
    files = [case for case in found.values() if is_local(case.source)]
    for case, name in zip(files, case_names([Path(c.source) for c in files]), strict=True):
        found[case.source] = replace(case, name=name)
    return list(found.values())


def _suite_name(request: RunRequest) -> str:
    names = set()
    for source in request.sources:
        if is_local(source):
            path = request.path(re.split(r"[*?]", source)[0] or ".").resolve()
            # A shell expands `zoo/*.onnx`, and the suite should not change with the zoo.
            several = len(request.sources) > 1 and path.is_file()
            path = path.parent if has_usual_name(path) else path
            names.add(
                path.parent.name if several else re.sub(r"\.(?:onnx|mlir|mlirbc)$", "", path.name)
            )
        else:
            names.add(without_secrets(source))
    ordered = sorted(names)
    return "+".join(ordered if len(ordered) <= 3 else [*ordered[:2], f"{len(ordered) - 2}-more"])


def _check_names(cases: list[Case]) -> None:
    if len(cases) > MAX_CASES:
        raise InputError(f"{len(cases):,} cases are more than the limit of {MAX_CASES:,} in a run")
    for name, count in Counter(case.name for case in cases).items():
        if count > 1:
            first, second, *_ = (without_secrets(c.source) for c in cases if c.name == name)
            raise InputError(
                f"two cases are named {name!r}: {first} and {second}; "
                "give one a `name` in a suite file"
            )


def _apply_lists(cases: list[Case], request: RunRequest) -> list[Case]:
    names = {case.name for case in cases}
    if request.tests_file:
        wanted = read_name_list(request.path(request.tests_file), names)
        if not (cases := [case for case in cases if case.name in wanted]):
            raise InputError(f"{request.tests_file}: it names none of the cases")
    if request.skip_file:
        skipped = read_name_list(request.path(request.skip_file), names)
        skip = Options(skip=f"listed in {Path(request.skip_file).name}")
        cases = [replace(c, options=skip) if c.name in skipped else c for c in cases]
    return cases


def _apply_keywords(cases: list[Case], keywords: tuple[str, ...]) -> list[Case]:
    chosen = [case for case in cases if not keywords or matches(case.name, keywords)]
    if chosen:
        return chosen
    if not keywords:
        raise InputError("the suite selects no cases")
    keyword, names = keywords[0], [case.name for case in cases]
    inside = any(keyword in name for name in names)
    hint = f"; -k matches whole names, so try '*{keyword}*'" if inside else ""
    shown = " ".join(f"-k {keyword!r}" for keyword in keywords)
    raise InputError(f"no case matches {shown}{hint or did_you_mean(keyword, names)}")
