"""Is the interface quick with 25,000 cases, 1,000 buckets and 365 snapshots?

    .venv/bin/python benchmarks/tui_speed.py [--nights 365] [--repeats 7] [--workspace DIR]

Runs the real command on a pseudo-terminal of 200×60, and times what comes out of it, beside an
empty Textual app and a bare DataTable. CPU is the child's own, so a busy machine changes it less.
Nights are hard links to a few distinct ones, which saves disk but not indexing: that takes minutes,
once. `--workspace` keeps the workspace and its index for the next time, and beside it that of the
overview, which has the same results in four runs. Linux only.
"""

import argparse
import fcntl
import os
import random
import select
import statistics
import struct
import subprocess
import sys
import tempfile
import termios
import time
from datetime import UTC, datetime, timedelta
from itertools import product
from pathlib import Path
from string import ascii_lowercase
from typing import NamedTuple, Self

import psutil
from msgspec.structs import replace

from runner.results import ModelFacts, Result, Step
from triage.buckets.board import Board
from triage.issue_map import Edit, edits
from triage.snapshots import Snapshot, SnapshotInfo, SnapshotWriter, find_snapshot
from triage.workspace import Workspace

TRIAGE = str(Path(sys.executable).with_name("triage"))
CASES, BUCKETS, FAILING, DECIDED, DISTINCT_NIGHTS = 25_000, 1000, 10_000, 200, 5
ROUTE = ("setup", "import", "compile", "reference", "run", "compare")
OPS = ["Op" + "".join(letters) for letters in product(ascii_lowercase, repeat=3)][:BUCKETS]
KINDS = list(product(("text", "vision"), ("cpu", "rocm")))
FILTERS = ("stage:compile owner:none op:Opab model_01", "mode=cubic -opaa 7")
QUIET_SECONDS = 0.15
CLEAR_LINE, ENTER, DOWN = "\x15", "\r", "\x1b[B"

EMPTY_APP = """
from textual.app import App
from textual.widgets import Static
class Empty(App):
    def compose(self): yield Static("READY")
Empty().run()
"""
TABLE_APP = f"""
from textual.app import App
from textual.widgets import DataTable, Input
ROWS = [(str(n), "+1", "▁▂▃", "compile", "torch-mlir", f"failed to legalize op {{n}}", "READY",
         "#1") for n in range({BUCKETS})]
class Bare(App):
    BINDINGS = [("slash", "focus('filter')")]
    def compose(self):
        yield DataTable(cursor_type="row")
        yield Input(id="filter")
    def on_mount(self):
        self.query_one(Input).cursor_blink = False
        self.query_one(DataTable).add_columns(*"abcdefgh")
        self.query_one(DataTable).add_rows(ROWS)
    def on_input_changed(self, event):
        self.query_one(DataTable).clear().add_rows(r for r in ROWS if event.value in r[5])
Bare().run()
"""


class Cost(NamedTuple):
    wall: float
    cpu: float


class Terminal:
    def __init__(self, *command: str | Path) -> None:
        self._fd, theirs = os.openpty()
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 60, 200, 0, 0))
        self._started = Cost(time.perf_counter(), 0)
        self._child = subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs)
        os.close(theirs)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._child.kill()
        self._child.wait()
        os.close(self._fd)

    @property
    def peak_megabytes(self) -> float:
        status = Path(f"/proc/{self._child.pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) / 1024

    def send(self, keys: str) -> None:
        self._started = self._now()
        os.write(self._fd, keys.encode())

    def until(self, text: str) -> Cost:
        """From the last key, or from the start."""
        seen = b""
        while text.encode() not in seen:
            if not select.select([self._fd], [], [], 600)[0]:
                sys.exit(f"{text!r} did not appear")
            seen = seen[-200:] + os.read(self._fd, 2**16)
        return self._elapsed()

    def press(self, key: str) -> Cost:
        """To the last byte that the key causes."""
        self.send(key)
        last, patience = Cost(0, 0), 2.0
        while True:
            before = self._elapsed().cpu
            while select.select([self._fd], [], [], patience)[0]:
                os.read(self._fd, 2**16)
                last, patience = self._elapsed(), QUIET_SECONDS
                before = last.cpu
            if self._elapsed().cpu - before < QUIET_SECONDS / 10:  # Else it is still at work.
                return last

    def rest(self) -> None:
        """Until whatever it does in the background is done."""
        process = psutil.Process(self._child.pid)
        while True:
            before, deadline = self._now().cpu, time.monotonic() + 1.5
            while (left := deadline - time.monotonic()) > 0:
                if select.select([self._fd], [], [], left)[0]:
                    os.read(self._fd, 2**16)
            if self._now().cpu - before < 0.05 and process.status() == psutil.STATUS_SLEEPING:
                return

    def _now(self) -> Cost:
        # The kernel's name for a process's CPU clock, as clock_getcpuclockid gives it.
        return Cost(time.perf_counter(), time.clock_gettime(~self._child.pid << 3 | 2))

    def _elapsed(self) -> Cost:
        return Cost(*(now - then for now, then in zip(self._now(), self._started, strict=True)))


def result(case: int, op: str | None) -> Result:
    name, reached = f"model_{case:05}", ROUTE[:3] if op else ROUTE
    steps = tuple(Step(stage, 0.5, f"tool-{stage} ${{CASE}}/model") for stage in reached)
    model = ModelFacts(f"{case:064x}", nodes=2, ops=("onnx.Add", "onnx.Relu"))
    if op is None:
        return Result(name, "pass", passed=ROUTE, steps=steps, model=model)
    tensor = f"!torch.vtensor<[{case % 97 + 1},{case // 97 + 1}],f32>"
    mode = "linear" if case % 9 else "cubic"
    line = (
        f'torch.operator "onnx.{op}"(%arg0) {{torch.onnx.mode = "{mode}"}} : ({tensor}) -> {tensor}'
    )
    text = (
        "model.mlir:4:10: error: failed to legalize operation 'torch.operator' that was explicitly "
        f"marked illegal\n    %0 = {line}\n         ^\n"
        f"model.mlir:4:10: note: see current operation: %1 = {line}\n"
    )
    return Result(name, "fail", "compile", ROUTE[:2], 1, evidence=text, steps=steps, model=model)


def generate(workspace: Workspace, nights: int) -> None:
    """A few large buckets and a long tail, 1% of the cases changing each night, and a used map."""
    rng = random.Random(0)
    ops = [*OPS, *(OPS[int(BUCKETS ** rng.random()) - 1] for _ in range(FAILING - BUCKETS))]
    ops += [None] * (CASES - FAILING)
    for night in range(nights):
        day = datetime(2026, 1, 1, tzinfo=UTC) + timedelta(days=night)
        info = SnapshotInfo(suite="zoo", time=day, planned=CASES, tools={"iree-compiler": "3.14.0"})
        with SnapshotWriter.create(workspace, f"night-{night:03}", info) as writer:
            for case in rng.sample(range(BUCKETS, CASES), CASES // 50):
                ops[case] = rng.choice(ops)
            for case, op in enumerate(ops if night < DISTINCT_NIGHTS else ()):
                writer.append(result(case, op))
            writer.finish()
        if night >= DISTINCT_NIGHTS:
            link_results(writer, find_snapshot(workspace, f"night-{night % DISTINCT_NIGHTS:03}"))
    assign_owners(workspace)


def generate_night(workspace: Workspace, nights: int) -> None:
    """As many results and buckets, but as two suites on two configurations, for the overview."""
    rng, share = random.Random(0), len(KINDS)
    for number, (suite, config) in enumerate(KINDS):
        ops = OPS[number::share]
        ops += [OPS[int(BUCKETS ** rng.random()) - 1] for _ in range((FAILING - BUCKETS) // share)]
        ops += [None] * ((CASES - FAILING) // share)
        rng.shuffle(ops)
        for night in range(max(nights // share, 1)):
            day = datetime(2026, 1, 1, tzinfo=UTC) + timedelta(days=night)
            info = SnapshotInfo(suite=suite, config=config, time=day, planned=len(ops))
            with SnapshotWriter.create(workspace, f"{suite}-{config}-{night:03}", info) as writer:
                for case, op in enumerate(() if night else ops):
                    writer.append(result(case, op))
                writer.finish()
            if night:
                link_results(writer, find_snapshot(workspace, f"{suite}-{config}-000"))
    assign_owners(workspace)


def link_results(writer: SnapshotWriter, twin: Snapshot) -> None:
    path = writer.snapshot.folder / "results.jsonl"
    path.unlink()
    path.hardlink_to(twin.folder / path.name)
    writer.save_info(replace(writer.snapshot.info, seal=twin.info.seal))


def assign_owners(workspace: Workspace) -> None:
    largest = Board.open(workspace).buckets[:DECIDED]
    owners = [edits.set_owners(bucket, [f"dev{n % 12}"]) for n, bucket in enumerate(largest)]
    Edit.each(owners).save(workspace)


def median(costs: list[Cost]) -> Cost:
    return Cost(*map(statistics.median, zip(*costs, strict=True)))


def slow_end(costs: list[Cost]) -> Cost:
    """The 95th percentile."""
    return Cost(*(statistics.quantiles(part, n=20)[-1] for part in zip(*costs, strict=True)))


def show(name: str, cost: Cost, remark: str = "") -> None:
    print(f"  {name:<44} wall {cost.wall * 1e3:6.0f} ms   CPU {cost.cpu * 1e3:6.0f} ms   {remark}")


def ratios(cost: Cost, base: Cost) -> str:
    return f"{cost.wall / base.wall:.2f}× wall, {cost.cpu / base.cpu:.2f}× CPU"


def judge(name: str, cost: Cost, base: Cost, limit: float) -> bool:
    met = cost.wall <= limit * base.wall
    show(name, cost, f"{ratios(cost, base)}: {'met' if met else 'MISSED'}")
    return met


def first_paint(workspace: Workspace, night: Workspace, repeats: int) -> list[bool]:
    """The first paint has the buckets. Until then a line of plain text says what is being read."""
    print("Starting, medians (target: first paint at most 2× an empty app's)")
    empty, notice, warm, overview, cold = [], [], [], [], []
    for _ in range(repeats):
        with Terminal(sys.executable, "-c", EMPTY_APP) as terminal:
            empty.append(terminal.until("READY"))
        with Terminal(TRIAGE, "-C", workspace.root) as terminal:
            notice.append(terminal.until("Reading night"))
            warm.append(terminal.until("1,000 buckets"))
        with Terminal(TRIAGE, "-C", night.root) as terminal:
            overview.append(terminal.until("1,000 buckets"))
        for kept in (workspace.state / "signatures").iterdir():
            kept.unlink()
        with Terminal(TRIAGE, "-C", workspace.root) as terminal:
            cold.append(terminal.until("1,000 buckets"))
    base = median(empty)
    show("an empty Textual app", base)
    show("the line that says “Reading”", median(notice), ratios(median(notice), base))
    met = [judge("first paint, with the buckets", median(warm), base, 2)]
    show("  if they were never classified here", median(cold), ratios(median(cold), base))
    return [*met, judge("first paint of the overview", median(overview), base, 2)]


def typed(terminal: Terminal, texts: tuple[str, ...]) -> list[Cost]:
    costs = []
    terminal.press("/")
    for text in texts:
        costs += [terminal.press(key) for key in (*text, CLEAR_LINE)]
    terminal.press(ENTER)
    return costs


def keys(workspace: Workspace, night: Workspace) -> list[bool]:
    print("A key, to the last byte drawn, 95th percentile (target: at most 50 ms)")
    with Terminal(sys.executable, "-c", TABLE_APP) as terminal:
        terminal.until("READY")
        terminal.rest()
        show("a bare DataTable: cursor", slow_end([terminal.press(DOWN) for _ in range(100)]))
        show("a bare DataTable: filter", slow_end(typed(terminal, ("failed to legalize op 12",))))
    with Terminal(TRIAGE, "-C", workspace.root) as terminal:
        terminal.until("1,000 buckets")
        terminal.rest()
        measured = {"1,000 buckets: cursor": [terminal.press(DOWN) for _ in range(100)]}
        measured["1,000 buckets: filter"] = typed(terminal, FILTERS)
        terminal.press("5")
        measured["25,000 cases: cursor"] = [terminal.press(DOWN) for _ in range(100)]
        measured["25,000 cases: filter"] = typed(terminal, ("model_012 status:fail", FILTERS[1]))
        print(f"  (peak memory {terminal.peak_megabytes:.0f} MB)")
    with Terminal(TRIAGE, "-C", night.root) as terminal:
        terminal.until("1,000 buckets")
        terminal.rest()
        measured["the overview: filter"] = typed(terminal, FILTERS)
    slow = {name: slow_end(costs) for name, costs in measured.items()}
    for name, cost in slow.items():
        show(name, cost, "met" if cost.wall <= 0.05 else "MISSED")
    return [cost.wall <= 0.05 for cost in slow.values()]


def open_log(scratch: Path, megabytes: int, share: float, repeats: int) -> tuple[Cost, Cost, float]:
    """The times to the viewer and to the error, which is `share` of the way in; and peak memory."""
    workspace, failure = Workspace(scratch / f"log-{megabytes}-{share}"), result(0, OPS[0])
    info = SnapshotInfo(suite="zoo", time=datetime.now(UTC))
    with SnapshotWriter.create(workspace, "night", info) as writer:
        writer.append(failure)
        path = writer.finish().log_path(failure.case, "compile")
    path.parent.mkdir(parents=True)
    block = b"  %12 = arith.addf %10, %11 : tensor<4x8xf32> // IR dump\n" * 184  # 10 KB.
    blocks = max(megabytes * 100, 1)
    with path.open("wb") as file:
        for number in range(blocks):
            file.write(
                block + f"FOUND/{failure.evidence}".encode() * (number == int(share * (blocks - 1)))
            )
    viewer, error = [], []
    with Terminal(TRIAGE, "-C", workspace.root) as terminal:
        terminal.until("1 bucket")
        for _ in range(repeats):
            terminal.rest()
            terminal.send("o")
            viewer.append(terminal.until("arith.addf"))
            error.append(terminal.until("FOUND/"))
            terminal.press("q")
        peak = terminal.peak_megabytes
    path.unlink()
    return median(viewer), median(error), peak


def logs(scratch: Path, repeats: int) -> list[bool]:
    print("Opening a log, medians (target: 500 MB as fast as 10 KB, taken as at most 1.5×)")
    small, ending, middle = (open_log(scratch, *x, repeats) for x in ((0, 1), (500, 1), (500, 0.5)))
    show("10 KB, to the error", small[1], f"peak {small[2]:.0f} MB")
    met = [judge("500 MB, to an error at its end", ending[1], small[1], 1.5)]
    met.append(judge("500 MB, error in the middle: the viewer", middle[0], small[1], 1.5))
    show("  and the error", middle[1], f"peak {max(ending[2], middle[2]):.0f} MB")
    return [*met, max(ending[2], middle[2]) < small[2] + 20]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--nights", type=int, default=365)
    parser.add_argument("--repeats", type=int, default=7)
    parser.add_argument("--workspace", type=Path)
    parser.add_argument("--only", choices=("paint", "keys", "logs"))
    given = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="tui-speed-") as scratch:
        # Compiling the sources at every start would pad both sides, and flatter each ratio.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ.setdefault("PYTHONPYCACHEPREFIX", f"{scratch}/bytecode")
        os.environ |= {"TERM": "xterm-256color", "COLORTERM": "truecolor"}
        workspace = Workspace(given.workspace or Path(scratch) / "year")
        if not workspace.issue_map.exists():
            generate(workspace, given.nights)
        night = Workspace(workspace.root.with_name(f"{workspace.root.name}-overview"))
        if not night.issue_map.exists():
            generate_night(night, given.nights)
        for one in (workspace, night):
            if given.only != "paint":  # History is read only after that.
                command = [TRIAGE, "-C", one.root, "inbox"]
                subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
            with Terminal(TRIAGE, "-C", one.root) as terminal:
                terminal.until("1,000 buckets")  # Compiles the sources.
        parts = {
            "paint": lambda: first_paint(workspace, night, given.repeats),
            "keys": lambda: keys(workspace, night),
            "logs": lambda: logs(Path(scratch), given.repeats),
        }
        met = [ok for name, part in parts.items() if given.only in (None, name) for ok in part()]
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
