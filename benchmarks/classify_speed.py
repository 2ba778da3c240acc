"""Classification against Drain3 on the same logs, and memory on huge and hostile input.

Times are CPU seconds. Every log has its own paths and numbers, so that no two are equal.
"""

import io
import random
import re
import sys
import time
import tracemalloc
from collections.abc import Callable

import msgspec
from drain3 import TemplateMiner
from drain3.template_miner_config import TemplateMinerConfig
from labelled_logs import load, report

from classifiers import classify
from runner.evidence import excerpt
from runner.results import Result

FAILURES = 100_000
MB = 2**20
MEMORY_BOUND = 64 * MB
VARIABLE = re.compile(
    r"(?<=%)\d+|(?<=\.mlir:)\d+|(?<=0x0000)\w{5}|(?<=tensor<\[)\d+|(?<=tensor<)\d+"
)


class Repeating(io.RawIOBase):
    """`block` over and over, with `middle` half way, and nothing held in memory."""

    def __init__(self, block: bytes, size: int, middle: bytes) -> None:
        count = size // len(block)
        self._parts = (middle if at == count // 2 else block for at in range(count))

    def read(self, size: int = -1) -> bytes:
        return next(self._parts, b"")


def failures() -> list[Result]:
    chance = random.Random(0)
    corpus = [result for result, _ in load("onnx-node", "field-forms")]
    varied = []
    for number, result in enumerate(chance.choices(corpus, k=FAILURES)):
        log = VARIABLE.sub(lambda _: str(chance.randrange(10_000, 99_999)), result.evidence)
        varied.append(
            msgspec.structs.replace(result, evidence=log.replace("run/", f"run{number}/"))
        )
    return varied


def seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def classify_all(results: list[Result]) -> None:
    for result in results:
        classify(result)


def mine_all(results: list[Result]) -> None:
    miner = TemplateMiner(config=TemplateMinerConfig())
    for result in results:
        for line in result.evidence.splitlines():
            miner.add_log_message(line)


def measure_speed() -> bool:
    results = failures()
    tenth = seconds(lambda: classify_all(results[: FAILURES // 10]))
    ours, drain = seconds(lambda: classify_all(results)), seconds(lambda: mine_all(results))
    figure = f"{ours:.1f} s, Drain3 {drain:.1f} s, ratio {ours / drain:.2f}"
    fast = report(f"{FAILURES:,} failures", figure, ours <= drain)
    return (
        report("ten times the failures", f"{ours / tenth:.1f} times the time", ours < 13 * tenth)
        and fast
    )


def measure_memory() -> bool:
    error = b"\nm.mlir:1:1: error: 'func.func' op exceeded stack allocation limit of 1 bytes\n"
    noise = b"m.mlir:7:1: warning: failed to fold %12 = arith.addf %1, %2 : f32\n"
    met = True
    for name, block, size in (
        ("a 500 MB log", noise * (MB // len(noise)), 500 * MB),
        ("a 100 MB log of two lines", b"0123, " * (MB // 6), 100 * MB),
        ("50 MB of random bytes", random.Random(0).randbytes(MB), 50 * MB),
    ):
        tracemalloc.start()
        start = time.process_time()
        evidence = excerpt(Repeating(block, size, error))
        title = classify(Result("big", "fail", "compile", evidence=evidence)).title
        spent, peak = time.process_time() - start, tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        found = title == "exceeded stack allocation limit"
        figure = f"peak {peak / MB:.0f} MB, {spent:.1f} s while traced, "
        figure += f"error in the middle {'found' if found else 'LOST'}"
        met &= report(name, figure, found and peak < MEMORY_BOUND)
    return met


def measure() -> bool:
    return all([measure_speed(), measure_memory()])


if __name__ == "__main__":
    sys.exit(not measure())
