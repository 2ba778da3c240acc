"""Starts and watches one child at a time. Usage: python fork_server.py [MODULE[:FUNCTION]...]

It loads the modules and calls the functions once, so a child starts in milliseconds. It runs under
the toolchain's own Python, and so uses only the standard library.

A request is a line of JSON on stdin, answered by two on stdout: the child's pid, then how it
ended. Any input while a child runs kills that child's whole tree, and so does the end of input,
which is how nothing outlives a coordinator that was killed.
"""

from __future__ import annotations

import contextlib
import ctypes
import gc
import importlib
import json
import os
import resource
import select
import signal
import sys
import time
from typing import Any, BinaryIO, NoReturn

_PR_SET_PDEATHSIG = 1
_PR_SET_CHILD_SUBREAPER = 36
_LINUX = sys.platform.startswith("linux")
_prctl = ctypes.CDLL(None).prctl if _LINUX else lambda *_: 0


class CappedLog:
    """Writes the head of a stream at once, and its tail when it ends."""

    def __init__(self, file: BinaryIO, cap: int) -> None:
        self._file = file
        self._half = self._room = cap // 2
        self._tail = bytearray()
        self._past_head = 0

    def write(self, data: bytes) -> None:
        head, rest = data[: self._room], data[self._room :]
        self._room -= len(head)
        self._file.write(head)
        self._file.flush()
        self._past_head += len(rest)
        self._tail += rest
        del self._tail[: -self._half]

    def finish(self) -> None:
        if dropped := self._past_head - len(self._tail):
            self._file.write(f"\n[... {dropped:,} bytes of output left out ...]\n".encode())
        self._file.write(self._tail)


def become_child(request: dict[str, Any], output: int) -> NoReturn:
    status = 127
    try:
        os.setpgid(0, 0)
        _prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(output, 1)
        os.dup2(output, 2)
        os.chdir(request["cwd"])
        if request["entry"]:
            status = call(request["entry"], request["argv"])
        else:
            # Python ignores these, and a program would inherit that.
            signal.signal(signal.SIGPIPE, signal.SIG_DFL)
            signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
            os.execv(request["argv"][0], request["argv"])
    except OSError as error:
        tool = os.path.basename(request["argv"][0])
        print(f"could not start {tool}: {error.strerror}", file=sys.stderr)
    finally:
        with contextlib.suppress(Exception):
            sys.stdout.flush()
            sys.stderr.flush()
        os._exit(status)


def call(entry: str, argv: list[str]) -> int:
    """Do what a console script for `module:function` would."""
    module, function = entry.split(":")
    sys.argv = argv
    try:
        sys.exit(getattr(importlib.import_module(module), function)())
    except SystemExit as stop:
        if stop.code is None or isinstance(stop.code, int):
            return stop.code or 0
        print(stop.code, file=sys.stderr)
    except BaseException as error:
        without_this_frame = error.__traceback__ and error.__traceback__.tb_next
        sys.excepthook(type(error), error.with_traceback(without_this_frame), without_this_frame)
    return 1


def watch(pid: int, output: int, wake: int, log: CappedLog, timeout: float) -> bool:
    """Copy output until the child ends or must be stopped. True if it ran out of time."""
    deadline = time.monotonic() + timeout
    sources = [0, output, wake]
    while (left := deadline - time.monotonic()) > 0:
        ready = select.select(sources, [], [], min(left, 3600))[0]
        if 0 in ready:
            return False
        if output in ready:
            if data := os.read(output, 1 << 16):
                log.write(data)
            else:
                sources.remove(output)
        if wake in ready:
            os.read(wake, 512)
            if has_ended(pid):
                return False
    return True


def has_ended(pid: int) -> bool:
    if hasattr(os, "waitid"):
        return os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT) is not None
    return True  # No orphans are adopted on such systems, so the signal came from the child.


def end_tree(pid: int) -> tuple[int, int]:
    """Kill the child and all it started. Returns its exit code and peak memory."""
    for kill in (os.killpg, os.kill):  # It may not have made its group yet.
        with contextlib.suppress(OSError):
            kill(pid, signal.SIGKILL)
    _, status, usage = os.wait4(pid, 0)
    while orphans := adopted():
        for orphan in orphans:
            os.kill(orphan, signal.SIGKILL)
            os.waitpid(orphan, 0)
    return os.waitstatus_to_exitcode(status), usage.ru_maxrss * (1024 if _LINUX else 1)


def adopted() -> list[int]:
    """Descendants whose parents have died: on Linux they are handed to this process."""
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except (ChildProcessError, AttributeError):
        return []
    orphans = []
    for name in filter(str.isdigit, os.listdir("/proc") if _LINUX else ()):
        with contextlib.suppress(OSError), open(f"/proc/{name}/stat", "rb") as stat:
            if int(stat.read().rpartition(b")")[2].split()[1]) == os.getpid():
                orphans.append(int(name))
    return orphans


def serve(request: dict[str, Any], wake: int) -> dict[str, Any]:
    with open(request["log"], "wb") as file:
        log = CappedLog(file, request["log_cap"])
        output, child_output = os.pipe()
        started = time.monotonic()
        pid = os.fork()
        if pid == 0:
            signal.set_wakeup_fd(-1)
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
            become_child(request, child_output)
        os.close(child_output)
        with open(output, "rb", buffering=0) as pipe:
            try:
                reply({"pid": pid})
                timed_out = watch(pid, output, wake, log, request["timeout"])
            finally:
                exit_code, peak = end_tree(pid)
            os.set_blocking(output, False)
            while data := pipe.read(1 << 16):
                log.write(data)
        log.finish()
    seconds = time.monotonic() - started
    return {"exit_code": exit_code, "seconds": seconds, "peak": peak, "timed_out": timed_out}


def reply(message: dict[str, Any]) -> None:
    os.write(_replies, json.dumps(message).encode() + b"\n")


def preload(names: list[str]) -> None:
    for module, _, function in (name.partition(":") for name in names):
        # If this fails, so will the child, with the error in its log.
        with contextlib.suppress(Exception):
            loaded = importlib.import_module(module)
            if function:
                getattr(loaded, function)()
    if onnx := sys.modules.get("onnx"):
        # ONNX builds its table of operators on first use, which takes longer than most imports.
        onnx.defs.has("Add")
    gc.freeze()


def main() -> None:
    preload(sys.argv[1:])
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    _prctl(_PR_SET_CHILD_SUBREAPER, 1)
    wake, waker = os.pipe()
    os.set_blocking(waker, False)
    signal.set_wakeup_fd(waker, warn_on_full_buffer=False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    while line := sys.stdin.buffer.readline():
        if line.strip():
            try:
                reply(serve(json.loads(line), wake))
            except BrokenPipeError:
                return
            except OSError as error:
                reply({"errno": error.errno})


if __name__ == "__main__":
    # Whatever a module prints while loading must not be taken for a reply.
    _replies = os.dup(1)
    os.dup2(2, 1)
    main()
    os._exit(0)
