"""Which processor `host` stands for, in words that someone on another machine can use."""

import contextlib
import re
import tempfile
from pathlib import Path

from runner.errors import TriageError
from runner.files import write_atomic
from runner.hashing import hash_parts
from runner.machine import host_cpu, user_cache
from runner.toolchain.asking import ask
from runner.toolchain.parts import is_script
from runner.toolchain.tool import Tool

_FLAGS = ("--iree-hal-target-backends=llvm-cpu", "--iree-llvmcpu-target-cpu=host")


def describe_host(compiler: Tool) -> str:
    """Such as `znver3 (AMD EPYC 7763)`: what to give in place of `host`, and the maker's name."""
    found = re.search(r"^model name\s*:(.+)", host_cpu(), re.MULTILINE)
    model, name = " ".join(found[1].split()) if found else "", _name_in_llvm(compiler)
    return f"{name} ({model})" if name and model else name or model


def _name_in_llvm(compiler: Tool) -> str:
    """Only compiling tells, so the answer is kept. A wrapper is not asked: it may do anything."""
    if is_script(Path(compiler.argv[0])):
        return ""
    kept = user_cache() / "host-cpus" / hash_parts(compiler.identity.digest, host_cpu())
    with contextlib.suppress(OSError, UnicodeDecodeError):
        return kept.read_text(encoding="utf-8")
    name = ""
    with contextlib.suppress(OSError, TriageError), tempfile.TemporaryDirectory() as folder:
        (source := Path(folder, "empty.mlir")).write_text("module {}", encoding="utf-8")
        answer = ask(*compiler.argv, source, *_FLAGS, "--compile-to=preprocessing")
        if found := re.search(r'\bcpu = "([\w.+-]+)"', answer.stdout):
            name = found[1]
            kept.parent.mkdir(parents=True, exist_ok=True)
            write_atomic(kept, name.encode(), durable=False)
    return name
