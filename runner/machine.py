"""What this machine has."""

import hashlib
import os
import platform
import re
from functools import cache
from pathlib import Path

from runner.errors import InputError

_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
_UNITS = "BKMGT"


def user_cache() -> Path:
    """Where downloads, releases and generated suites live, shared by all workspaces."""
    if chosen := os.environ.get("TRIAGE_CACHE_DIR"):
        return Path(chosen).absolute()
    import platformdirs

    return platformdirs.user_cache_path("triage")


def cache_bound(chosen: str | None = None) -> int:
    """The most that a workspace's stage cache may hold, in bytes."""
    return parse_size(chosen or os.environ.get("TRIAGE_CACHE_SIZE") or "10G")


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def usable_memory() -> int:
    """Bytes of memory, or the container's limit when that is lower."""
    total = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    limits = (_read(path).strip() for path in _CONTAINER_LIMITS)
    return min([total, *(int(limit) for limit in limits if limit.isdigit())])


def memory_for_cases() -> int:
    """What all running cases may use together, and so the default limit of any one stage."""
    return usable_memory() * 85 // 100


@cache
def host_cpu() -> str:
    """The processor's model and features: what `target-cpu=host` compiles for."""
    first_core = _read("/proc/cpuinfo").split("\n\n")[0]
    wanted = r"^(?:model|model name|cpu family|flags|Features|CPU part|isa)\s*:.*"
    # Without /proc, the machine's name stands in for its processor.
    lines = re.findall(wanted, first_core, re.MULTILINE) or [platform.node()]
    return "\n".join([platform.machine(), *lines])


@cache
def machine_id() -> str:
    """Alike on machines whose timings can be compared, and names none of them."""
    return f"{hashlib.sha256(host_cpu().encode()).hexdigest()[:6]}/{usable_cores()}"


def parse_size(size: str | int) -> int:
    """Bytes from `512M`, `8GB`, `1.5 GiB` or a number. Units are powers of 1024."""
    match = re.fullmatch(r"(\d+(?:\.\d+)?)\s*(?:([KMGT])I?)?B?", str(size).strip().upper())
    if not match or float(match[1]) == 0:
        raise InputError(f"{size!r} is not a size; write it like 512M or 8G")
    return int(float(match[1]) * 1024 ** _UNITS.index(match[2] or "B"))


def format_size(size: float) -> str:
    power = next((p for p in range(4, 0, -1) if size >= 1024**p), 0)
    number = f"{size / 1024**power:.1f}".removesuffix(".0")
    return f"{number} {_UNITS[power]}B" if power else f"{number} bytes"


def _read(path: str) -> str:
    try:
        return Path(path).read_text()
    except OSError:
        return ""
