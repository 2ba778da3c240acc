"""Compile flags that change the types which a module takes and returns."""

import re

from runner.attempt import Attempt

_CONVERSION = re.compile(r"--?iree-input-(?:demote|promote)-(\w+)-to-(\w+)(?:=(\w+))?")


def narrow_arguments(attempt: Attempt) -> list[str]:
    """Tells `triage-stage` of the conversions that were asked for.

    IREE's own default of turning f64 into f32 is not among them: a model that it breaks has
    failed.
    """
    flags = (*attempt.settings.target.compile_flags, *attempt.options.compile_flags)
    wanted = {
        f"{match[1]}:{match[2]}": (match[3] or "true").lower() in ("true", "1")
        for match in map(_CONVERSION.fullmatch, flags)
        if match
    }
    return [f"--narrow={pair}" for pair, on in wanted.items() if on]
