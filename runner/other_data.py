"""A case whose first inputs have passed goes on to its other stored sets, or to other draws."""

from collections.abc import Callable, Mapping, Sequence

from msgspec.structs import replace

from runner.arguments import arguments_of
from runner.attempt import Attempt, EndedError
from runner.manifest import COMPARISON, EXPECTED, MANIFEST
from runner.results import Comparison, Result, Stage
from runner.stored_data import StoredData

DRAWS = 4  # Sets of generated inputs, the first included.

_REPEATED: tuple[Stage, ...] = ("reference", "run", "compare")
_DATA_FILES = (MANIFEST, EXPECTED, "input_*", "expected_*", "output_*", COMPARISON)
_VERDICT = ("comparison", "inconclusive", "reason")

_Stages = Mapping[Stage, Callable[[Attempt], None]]


def try_other_data(attempt: Attempt, stages: _Stages) -> Result:
    """The first failure, with its set's files and commands; else a pass."""
    passes, later = [_passed(attempt)], attempt.stored.later
    for count, data in enumerate(later, 1):
        if (result := _on_set(attempt, stages, data)).status != "pass":
            return or_later_crash(attempt, stages, result, later[count:])
        passes.append(result)
    while _other_inputs_may_show_more(attempt, passes) and attempt.draw + 1 < DRAWS:
        attempt.draw += 1
        result = _again(attempt, stages)
        if result.status == "pass":
            passes.append(result)
        elif result.status == "fail" and result.stage in ("run", "compare"):
            return or_later_crash(attempt, stages, result, ())
        else:  # These inputs don't suit the model, which says nothing against the earlier ones.
            attempt.draw -= 1
            _again(attempt, stages)  # So that the folder has the files of the pass.
            break
    furthest = max(passes, key=lambda one: (not one.inconclusive, _seen(one).max_error))
    return replace(passes[-1], **{name: getattr(furthest, name) for name in _VERDICT})


def or_later_crash(
    attempt: Attempt, stages: _Stages, ended: Result, later: Sequence[StoredData]
) -> Result:
    """Wrong values count as getting past `run`, so that has to be true of every set, and of the
    draws that right values would have led on to.
    """
    if (ended.status, ended.stage) != ("fail", "compare"):
        return ended
    options, draw = attempt.options, attempt.draw
    for data in later:
        if (result := _on_set(attempt, stages, data)).stage == "run":
            return result
    result = ended
    while _only_zeros_were_expected(attempt, result) and attempt.draw + 1 < DRAWS:
        attempt.draw += 1
        if (result := _again(attempt, stages)).stage == "run":
            return result
    if not later and attempt.draw == draw:
        return ended
    attempt.options, attempt.draw = options, draw
    again = _again(attempt, stages)  # So that the folder has the files of the failure.
    return replace(again, reason=ended.reason) if again.stage == "compare" else ended


def is_of_a_later_draw(result: Result) -> bool:
    return any(word.startswith("--draw=") for s in result.steps for word in arguments_of(s))


def _other_inputs_may_show_more(attempt: Attempt, passes: list[Result]) -> bool:
    manifest = attempt.manifest
    fixed = any(not output.random for output in manifest.outputs)
    # Inputs that made nonzero outputs were not the trouble, and larger ones would magnify noise.
    only_zeros = all(one.inconclusive and not _seen(one).scale for one in passes)
    return manifest.generated and fixed and only_zeros


def _only_zeros_were_expected(attempt: Attempt, result: Result) -> bool:
    return attempt.manifest.generated and bool(result.comparison) and not _seen(result).scale


def _on_set(attempt: Attempt, stages: _Stages, data: StoredData) -> Result:
    attempt.options = replace(attempt.options, data=str(data.folder))
    if (result := _again(attempt, stages)).status == "pass":
        return result
    reason = "; ".join(filter(None, (result.reason, f"on {data.folder.name}")))
    return replace(result, reason=reason)


def _again(attempt: Attempt, stages: _Stages) -> Result:
    assert attempt.prepare_again
    attempt.repeating = True
    attempt.folder.drop(*_DATA_FILES)
    attempt.passed = [stage for stage in attempt.passed if stage not in _REPEATED]
    attempt.learned.pop("comparison", None)
    try:
        attempt.prepare_again()
        for stage in filter(attempt.settings.reaches, _REPEATED):
            stages[stage](attempt)
            attempt.passed.append(stage)
    except EndedError as ended:
        return ended.result
    return _passed(attempt)


def _passed(attempt: Attempt) -> Result:
    if "compare" not in attempt.passed:
        return attempt.result("pass", reason="stopped after run")
    if why := attempt.learned["comparison"].inconclusive:
        return attempt.result("pass", inconclusive=True, reason=f"inconclusive: {why}")
    random = any(output.random for output in attempt.manifest.outputs)
    return attempt.result("pass", reason="random values were not compared" if random else "")


def _seen(result: Result) -> Comparison:
    return result.comparison or Comparison()
