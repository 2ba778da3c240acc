"""Finding the first IREE release that fails in a case's way."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from packaging.version import Version

from runner.errors import InputError, TriageError
from runner.results import Result
from triage.findings.causes import TrialOutcome
from triage.findings.lookup import Findings
from triage.findings.records import Bisection, ReleaseTried, record
from triage.investigate.bisect_releases import parse_release, releases_between
from triage.investigate.lab import Lab
from triage.investigate.subject import Subject
from triage.investigate.trial import Trials

_EVERY_VERSION = re.compile(r" \(from versions: [^)]*\)")  # pip lists them all.
_SAID: dict[TrialOutcome, str] = {
    "passes": "good",
    "same": "bad",
    "different": "fails differently",
    "unknown": "can't tell",
}


def bisect(lab: Lab, result: Result, good: str, bad: str, *, whole: bool = False) -> Bisection:
    """Uses the case's reproducer if it has one that still fails, unless told to use the `whole`."""
    first, last = ends_of_search(good, bad)
    with lab.trials() as trials:
        subject, small = choose_subject(lab, trials, result, whole)
        releases = releases_between(first, last)
        tried: dict[str, ReleaseTried] = {}

        def test(release: str) -> TrialOutcome:
            found = tried[release] = try_toolchain(lab, trials, subject, release)
            most = max(len(tried), 2 + (len(releases) - 2).bit_length())
            lab.observer.advanced(len(tried), most, describe_try(found))
            return found.outcome

        last_good, first_bad = search(releases, test)
    if first_bad is None:
        said = describe_try(tried[releases[-1]])
        raise TriageError(f"{result.case} does not fail in this way with --bad {said}")
    if first_bad == releases[0]:
        raise TriageError(f"{result.case} fails in this way with --good {first} already")
    found = Bisection(last_good, first_bad, tuple(tried[r] for r in releases if r in tried), small)
    record(lab.snapshot, result, found)
    return found


def ends_of_search(good: str, bad: str) -> tuple[Version, Version]:
    first, last = parse_release(good, "--good"), parse_release(bad, "--bad")
    if first >= last:
        raise InputError(f"--good {first} must be older than --bad {last}")
    return first, last


def search(
    releases: Sequence[str], test: Callable[[str], TrialOutcome]
) -> tuple[str | None, str | None]:
    """The last good release and the first bad one. Neither end is taken on trust.

    A release that gives no answer is stepped round: it may hide the bug, or not have it.
    """
    high = len(releases) - 1
    if (outcome := test(releases[high])) == "passes":
        return releases[high], None
    low, bad = -1, outcome == "same"
    untried = list(range(high))
    while untried := [index for index in untried if low < index < high]:
        at_start = untried[0] == 0
        index = untried.pop(0 if at_start else len(untried) // 2)
        outcome = test(releases[index])
        if outcome == "same":
            high, bad = index, True
        elif outcome == "passes":
            low = index
    return releases[low] if low >= 0 else None, releases[high] if bad else None


def whole_subject(lab: Lab, result: Result) -> Subject:
    """The case up to the stage that fails: a release that gets past that is good."""
    subject = lab.subjects.of(result)
    if not subject.route.iree_takes_part(result.stage or "compare"):
        raise InputError(f"{result.case} fails at {result.stage}, where IREE takes no part")
    return subject.up_to_failure()


def choose_subject(lab: Lab, trials: Trials, result: Result, whole: bool) -> tuple[Subject, bool]:
    """What to run, and whether that is a reproducer."""
    subject = whole_subject(lab, result)
    findings = Findings() if whole else Findings.open(lab.workspace)
    known = findings.about(lab.snapshot.backend, result, subject.signature.id)
    # A snapshot may come from anyone, so a reproducer that is a Python program is never run.
    if known and known.reproducer and known.reproducer.folder and subject.route.frontend != "fx":
        model = lab.workspace.root / known.reproducer.folder / known.reproducer.model
        trial = trials.run(subject.vary(model=model)) if model.is_file() else None
        if trial and trial.signature:
            # Wrong values are named after the model's op, which the whole model may not have had.
            expected = known.reproducer.signature or subject.signature.id
            if trial.signature.id == expected:
                lab.observer.tell(f"Using the reproducer in {known.reproducer.folder}")
                return replace(trial.variant, signature=trial.signature), True
        lab.observer.tell("Using the whole model, as its reproducer is gone or no longer fails")
    return subject, False


def try_toolchain(lab: Lab, trials: Trials, subject: Subject, choice: str) -> ReleaseTried:
    """`choice` is a release or a build folder."""
    try:
        trial = trials.run(subject.vary(toolchain=lab.toolchain(choice)))
        outcome, why = trial.outcome, "" if trial.outcome == "passes" else trial.why
    except TriageError as error:
        outcome, why = "unknown", str(error)
    return ReleaseTried(choice, outcome, as_detail(subject, why))


def as_detail(subject: Subject, why: str) -> str:
    return " ".join(subject.settings.folders.text(_EVERY_VERSION.sub("", why)).split())


def describe_try(tried: ReleaseTried) -> str:
    return f"{tried.release}: {_SAID[tried.outcome]}" + (f" ({tried.detail})" * bool(tried.detail))
