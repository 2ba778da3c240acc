"""Compile flags that change the types which a module takes and returns."""

import re

from runner.attempt import Attempt

_CONVERSION = re.compile(r"--?iree-input-(?:demote|promote)-(\w+)-to-(\w+)(?:=(\w+))?")


def narrow_arguments(attempt: Attempt) -> list[str]:
    """Tells `triage-stage` of the conversions that were asked for.

    They reach the signature only of a linalg module: one from the torch dialect keeps asking for
    the model's own types. IREE's default of turning f64 into f32 is never among them, as a model
    that it breaks has failed.
    """
    if attempt.settings.route != "torch-to-linalg":
        return []
    flags = (*attempt.settings.target.compile_flags, *attempt.options.compile_flags)
    wanted = {
        f"{match[1]}:{match[2]}": (match[3] or "true").lower() in ("true", "1")
        for match in map(_CONVERSION.fullmatch, flags)
        if match
    }
    return [f"--narrow={pair}" for pair, on in wanted.items() if on]
