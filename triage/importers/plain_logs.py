"""Plain logs, which come with no verdict: the text must say whether and where a case failed."""

import re
from collections import defaultdict

from runner.results import STAGES, Result, Stage
from triage.importers.log_text import evidence_of, shows_error
from triage.importers.places import Place
from triage.importers.runs import Run, without_verdict
from triage.importers.tables import key

HARNESS = "logs"
FORM = "logs"
SUFFIXES = (".log", ".txt", ".out", ".err", ".stderr", ".stdout")

# What a failure proves about the stages before it, whatever harness wrote the log.
_IMPLIED: dict[Stage, tuple[Stage, ...]] = {
    "import": ("setup",),
    "lower": ("setup", "import"),
    "compile": ("setup", "import"),
    "run": ("setup", "import", "compile"),
    "compare": ("setup", "import", "compile", "run"),
}
_STAGE_OF_NAME: dict[str, Stage | None] = {
    **{stage: stage for stage in STAGES},
    **dict.fromkeys(("ireeimportonnx", "onnximport", "importmodel"), "import"),
    **dict.fromkeys(("torchmlir", "torchmliropt"), "lower"),
    **dict.fromkeys(("ireecompile", "compilation"), "compile"),
    **dict.fromkeys(("ireerunmodule", "inference", "compiledinference"), "run"),
    **dict.fromkeys(("log", "output", "out", "err", "error", "stdout", "stderr", "build"), None),
}
# What an error looks like comes first. The name of a tool is weaker: it may have succeeded.
_SIGNS: tuple[tuple[Stage, str], ...] = (
    ("compare", r"\[FAILED\] result\[|Mismatched elements|Not equal to tolerance"),
    ("compare", r"matching values with|element-wise match|Tensor-likes are not close"),
    ("run", r"runtime/src/iree/\S+: [A-Z_]+;|; while invoking|; invoking function"),
    ("run", r"Memory access fault by GPU|HSA_STATUS_ERROR|hipError[A-Z]|CUDA_ERROR_"),
    ("import", r"onnx_importer\.py|import_onnx[/\\]|OnnxImportError"),
    ("reference", r"\[ONNXRuntimeError\]|onnxruntime\.capi|onnx[/\\]reference[/\\]"),
    ("export", r"torch[./\\]onnx\b|torch[./\\]_?export\b"),
    ("setup", r"ModuleNotFoundError|protobuf\.message\.DecodeError|checker\.ValidationError"),
    ("lower", r"Program arguments: \S*torch-mlir-opt"),
    ("compile", r":\d+: error: |: error: '|LLVM ERROR|libIREECompiler|IREECompiler\.dll"),
    ("run", r"iree-run-module|iree-benchmark-module|EXEC @"),
    ("compile", r"iree-compile"),
    ("lower", r"torch-mlir-opt"),
    ("import", r"iree-import-onnx|torch-mlir-import-onnx"),
)
_SUCCESS = re.compile(
    r"(?i)\b(?:success(?:ful(?:ly)?)?|succeeded|pass(?:ed)?|ok|done)\b|result\[0\]"
)
_NO_SIGN = re.compile(r"(?i)\A\s*\Z|warning|remark:|EXEC @")


def guess_stage(evidence: str) -> Stage | None:
    return next((stage for stage, sign in _SIGNS if re.search(sign, evidence)), None)


def read(root: Place, logs: list[Place], stage: Stage | None) -> Run:
    """Each log is a case, except that logs named for stages, as `CASE/compile.log`, share one."""
    run = Run(FORM, HARNESS, root)
    by_case = defaultdict(list)
    for log, name in zip(logs, _case_names(logs), strict=True):
        by_case[name].append(log)
    for case, own in by_case.items():
        try:
            run.results[case] = _read_case(run, case, own, stage)
        except OSError as error:
            run.results[case] = without_verdict(case, f"its log can't be read: {error.strerror}")
    run.name_skips()
    return run


def _case_names(logs: list[Place]) -> list[str]:
    """Paths without the folders that all share, so that a folder and its archive agree."""
    paths = []
    for log in logs:
        folders = log.shown.replace("\\", "/").split("/")[:-1]
        in_case_folder = folders and key(log.stem) in _STAGE_OF_NAME and len(logs) > 1
        paths.append(folders if in_case_folder else [*folders, _without_suffix(log.name)])
    shared = 0
    while all(len(path) > shared + 1 and path[shared] == paths[0][shared] for path in paths):
        shared += 1
    return ["/".join(path[shared:]).encode(errors="backslashreplace").decode() for path in paths]


def _without_suffix(name: str) -> str:
    return re.sub(r"(?i)(?<=.)(\.(log|txt|out|err|stderr|stdout))+(\.gz)?$", "", name)


def _read_case(run: Run, case: str, logs: list[Place], told: Stage | None) -> Result:
    results = []
    for log in logs:
        named = _STAGE_OF_NAME.get(key(log.stem))
        evidence = evidence_of(log.path)
        # `run.log` is as often the log of a whole run as of the run stage.
        guess = guess_stage(evidence)
        stage = told or (guess if named == "run" else None) or named or guess or "compile"
        run.keep_log(case, stage, log.path)
        results.append(_judge(case, evidence, stage))
    failures = [result for result in results if result.status == "fail"]
    # Of several logs, one that shows an error beats one that is merely not understood.
    failures.sort(key=lambda r: (not shows_error(r.evidence), STAGES.index(r.stage or "compile")))
    return (failures or sorted(results, key=lambda r: (r.status, -len(r.passed))))[0]


def _judge(case: str, evidence: str, stage: Stage) -> Result:
    if not shows_error(evidence):
        if "[SUCCESS]" in evidence:
            return Result(case, "pass", passed=(*_IMPLIED["compare"], "compare"))
        if _SUCCESS.search(evidence):
            return Result(case, "pass", reason="its log reports success, but not how far it went")
        if _NO_SIGN.search(evidence):
            return without_verdict(case, "its log shows neither an error nor success")
    return Result(case, "fail", stage, _IMPLIED.get(stage, ()), evidence=evidence)
