"""What commands print for scripts, found by running them where their nested keys appear.

The records name each command line as it is written here, so add lines and change none.
"""

import json
import re
import shlex
import shutil
from collections import defaultdict
from contextlib import chdir
from importlib.metadata import version

from typer.testing import CliRunner

from classifiers import classify
from runner.results import Comparison, ModelFacts, ModuleFacts, Step
from tests.github_sync.team import REPO, STEADY, broken, fixed
from tests.overview.runs import write_runs, write_team
from tests.runner import models
from tests.support import ROOT, failing, legalize_error, passing, write_snapshot
from triage.cli.main import app
from triage.workspace import Workspace

# Objects whose keys are data, such as names of cases or facets, or labels for people.
_KEYED_BY_DATA = re.compile(
    r"\.(attrs|facets|shared|separating|overlaps|left|findings\.first_bad|buckets\[\]\.findings"
    r"|night|provider_options|buckets\[\]\.(configs|states|snapshots|explanation))$"
)
_REWORDED = "model.mlir:3:1: error: the tile of a winograd filter does not fit{} the scratch buffer"
# With the keys that the stored run's findings leave out.
_RARER_FACTS = (
    {"kind": "reproducer", "nodes": 1, "op": "onnx.Abs", "files": ["x.npy"], "note": "flaky"},
    {"kind": "probe", "probe": "opset 21", "outcome": "passes", "cures": True},
    {
        "kind": "blockers",
        "found": [{"op": "onnx.If", "signature": "s", "title": "t", "stage": "import", "nodes": 2}],
        "untested": ["onnx.Loop"],
    },
    {
        "kind": "bisection",
        "tried": [{"release": "3.0.0", "outcome": "unknown", "detail": "could not install"}],
        "used_reproducer": True,
    },
)


def key_paths(value, path=""):
    """As jq writes them, such as `.cases[].old.status`."""
    if isinstance(value, list):
        for item in value:
            # Each kind of action in a plan has keys of its own.
            kind = item.get("action", "") if isinstance(item, dict) else ""
            yield from key_paths(item, f"{path or '.'}[{kind}]")
    elif isinstance(value, dict) and not _KEYED_BY_DATA.search(path):
        for key, item in value.items():
            yield f"{path}.{key}"
            yield from key_paths(item, f"{path}.{key}")


class Session:
    """Runs commands in this process, and keeps each line's exit status and keys."""

    def __init__(self, folder):
        self.workspace = Workspace(folder)
        self.seen = defaultdict(set)

    def run(self, line, **env):
        words = shlex.split(line.replace("$INSTALLED", version("iree-base-compiler")))
        with chdir(self.workspace.root):
            return CliRunner().invoke(app, words, env=env, catch_exceptions=False)

    def record(self, line, **env):
        done = self.run(line, **env)
        assert done.stdout, f"triage {line}: {done.stderr}"
        data = json.loads(done.stdout)
        self.seen[f"triage {line}"] |= {f"exits with {done.exit_code}", *key_paths(data)}
        return data

    def night(self, day, *results, **info):
        write_snapshot(self.workspace, f"night-{day}", [*STEADY, *results], day, **info)

    def configure(self, text):
        with self.workspace.issue_map.open("a") as file:
            file.write(text)

    def found(self):
        return {line: sorted(facts, key=_status_first) for line, facts in self.seen.items()}


def _status_first(fact):
    return fact.startswith("."), fact


def stored_run(folder):
    """A real run, with findings and people's decisions."""
    shutil.copytree(ROOT / "tests" / "stored" / "v1", folder, dirs_exist_ok=True)
    session = Session(folder)
    for line in (
        "snapshots --json",
        "results --json",
        "buckets --json",
        "inbox --json",
        "owners --json",
        "rules --json",
        "show legalize-onnx-expand-d87690 --json",
        "show test_dequantizelinear_uint16 --json",
        "report --json",
        "report --format ops --json",
        "report --format xfail --json",
    ):
        session.record(line)
    return session.found()


def nights(folder):
    """Cases that break, get fixed and change their words, and a report to import."""
    session = Session(folder)
    # Keys with default values are not printed, so none has one.
    model = ModelFacts("0" * 64, 9, 17, 1, ("onnx.Abs",), {"axis": "1"}, ("f32",), True, ("N",))
    comparison = Comparison(0.5, 2.0, 4.0, True, True, "got 2x3", "got f16", 0.1, 0.2)
    steps = (Step("run", 1.0, "iree-run-module", 0, 2**20, True),)
    facts = {"model": model, "comparison": comparison, "steps": steps}
    wrong = failing("wrong", "1 of 1 outputs differ", "compare", **facts)
    old, new = (failing("conv", _REWORDED.format(word)) for word in ("", " in"))
    session.night(1, wrong, old, *fixed("lstm", "gru"))
    session.night(2, wrong, old, *fixed("lstm"), *broken("GRU", "gru"))
    session.run("assign winograd ada")
    later = {"tools": {"iree-compiler": "3.15.0"}}
    session.night(3, wrong, new, *broken("LSTM", "lstm"), passing("gru"), **later)
    finding = {"version": 1, "case": "wrong", "model": model.sha256, "time": "2026-01-05T00:00:00Z"}
    finding["signature"] = classify(wrong).id
    lines = (json.dumps(finding | {"fact": fact}) + "\n" for fact in _RARER_FACTS)
    (folder / "snapshots" / "night-3" / "findings.jsonl").write_text("".join(lines))
    (folder / "compile.log").write_text(legalize_error("Resize"))
    for line in (
        "show wrong --json",
        "diff --json",
        "diff --full --json",
        "check --baseline previous --json",
        "check --baseline previous --snapshot night-1 --json",
        "history lstm --json",
        "history gru --json",
        "history onnx.LSTM --json",
        "history onnx.GRU --json",
        "suggest --json",
        "report --format json",
        "import compile.log --json",
    ):
        session.record(line)
    return session.found()


def whole_night(folder):
    """Several configurations, with an outage, a module that grew, owners and a tracker."""
    session = Session(folder)
    write_team(session.workspace)
    write_runs(session.workspace, "vulkan", "E.......", "IIIIIIII")
    for day, size in enumerate((1000, 2000)):
        grown = passing("a", module=ModuleFacts(size, 2, 64))
        write_snapshot(session.workspace, f"sizes-{day}", [grown], day, suite="sizes")
    (folder / "tracker.md").write_text(
        "- [ ] failed to legalize onnx.Expand acme/compiler#3 @ada\n- [x] a linker crash #4\n"
    )
    session.run("assign onnx.Resize ada")
    for line in (
        "overview --json",
        "inbox --json",
        "owners --json",
        "show onnx.Expand --json",
        "report --format json --snapshot zoo-rocm-1",
        "diff sizes-0 sizes-1 --full --json",
        "history a --suite sizes --json",
        "pick --share 25% --suite zoo --config cpu --json",
        "adopt tracker.md --json",
        "digest --json",
    ):
        session.record(line)
    return session.found()


def experiments(folder):
    """A real model that the compiler refuses at once."""
    session = Session(folder)
    models.save(folder / "expand.onnx", models.EXPAND)
    session.run("run expand.onnx --name night")
    # Nothing is installed: `bisect` finds its one other release broken, and pip offers no more.
    offline = {"PIP_NO_INDEX": "1", "TRIAGE_CACHE_DIR": str(folder / "cache")}
    release = folder / "cache" / "releases" / "iree-0.0.1"
    (release / "bin").mkdir(parents=True)
    for file in ("complete", "bin/python"):
        (release / file).touch()
    (folder / "empty").mkdir()  # With no tools to try, `doctor` answers at once.
    for line in (
        "probe --list --json",
        "probe expand --compile-flag=--iree-opt-level=O1 --json",
        "probe --blockers --json",
        "bisect expand --good 0.0.1 --json",
        "bisect expand --check $INSTALLED --json",
        "bisect expand --script --json",
        "reduce expand --json",
        "rerun expand --json",
        "doctor --iree empty --torch-mlir empty --json",
        "investigate --snapshot night --json",
        "results --snapshot night --json",
        "verify expand --snapshot night --json",
    ):
        session.record(line, **offline)
    return session.found()


def github(folder, hub):
    """An issue's life on the emulator: drafted, filed, given away, closed, reopened and moved."""
    session = Session(folder)
    env = {"GITHUB_API_URL": hub.proxy.url, "GITHUB_TOKEN": "token-of-bot", "no_proxy": "127.0.0.1"}
    session.night(1, *broken("LSTM", "lstm"), *broken("GRU", "gru"), *broken("RNN", "rnn"))
    session.record("sync --json", **env)
    hub.open("failed to legalize onnx.LSTM")
    session.record(f"file onnx.LSTM --repo {REPO} --json", **env)
    (lstm,) = session.record(f"file onnx.LSTM --repo {REPO} --apply --json", **env)["filed"]
    gru, rnn, tracker = hub.open("GRU"), hub.open("RNN"), hub.open("Tracker")
    session.configure(
        f'\n[[bucket]]\nid = "gru"\nmatch = {{ op = "onnx.GRU" }}\nowners = ["bob"]\n'
        f'issues = ["{gru}"]\nmanaged = "{gru}"\n'
        f'[[bucket]]\nid = "rnn"\nmatch = {{ op = "onnx.RNN" }}\nissues = ["{rnn}"]\n'
        f'[[tracker]]\nissue = "{tracker}"\n[sync]\nauto_close = true\nclose_after = 1\n'
    )
    session.night(2, *fixed("lstm"), *broken("GRU", "gru"), *broken("RNN", "rnn"))
    session.record("sync --apply --json", **env)
    session.night(3, *broken("LSTM", "lstm"), *broken("GRU", "gru"), *broken("RNN", "rnn"))
    session.run("unassign gru")
    hub.edit(lstm, assignees=["ada"])
    hub.transfer(rnn, "acme/frontend")
    session.record("sync --read-all --json", **env)
    return session.found()
