"""Whether and where a case failed, from a log that comes with no verdict."""

import re

from runner.results import Stage

_CERTAIN_ERROR = re.compile(
    r": error: |: [A-Z_]{7,}; |\bSIG[A-Z]{3,4}\b|crash backtrace|PrintStackTrace|#\d+ 0x[0-9a-f]{8}"
    r"|(?i:\b(?:exit(?:ed)?(?: with)?[ _]?(?:code|status)|return ?code)[:= ]+-?[1-9])"
)
_ERROR = re.compile(
    r"error\b|exception\b|traceback|\bfail(?:ed|ure|s)?\b|\bfatal\b|assert|\babort|\bkilled\b|"
    r"stack dump|\bfault\b|core dumped|unreachable|sanitizer|timed out|out of memory|mismatch|"
    r"terminate called|illegal instruction|not found|no such file|\bcannot\b|undefined symbol|"
    r"double free|corrupted |stack smashing|\(\): invalid |trace/b|^terminated\b",
    re.IGNORECASE,
)
_HARMLESS = re.compile(
    r"^.*?(?:warning|remark|note):.*$|\b(?:0|no) (?:errors?|fail\w+)\b|(?<!\S)(?:--|\S*[/\\])\S+",
    re.IGNORECASE | re.MULTILINE,
)
# What an error looks like comes first. The name of a tool is weaker: it may have succeeded.
_SIGNS: tuple[tuple[Stage, str], ...] = (
    ("compare", r"\[FAILED\] result\[|Mismatched elements|Not equal to tolerance"),
    ("compare", r"matching values with|element-wise match|Tensor-likes are not close"),
    ("run", r"\.cc?:\d+: [A-Z_]{7,}; |; while invoking|; invoking function"),
    ("run", r"Memory access fault by GPU|HSA_STATUS_ERROR|hipError[A-Z]|CUDA_ERROR_"),
    ("import", r"onnx_importer\.py|import_onnx[/\\]|OnnxImportError"),
    ("reference", r"\[ONNXRuntimeError\]|onnxruntime\.capi|onnx[/\\]reference[/\\]"),
    ("export", r"torch[/\\](?:onnx|_?export)[/\\]|torch\.onnx\.\S*(?:Error|errors\.)"),
    ("setup", r"ModuleNotFoundError|protobuf\.message\.DecodeError|checker\.ValidationError"),
    ("lower", r"Program arguments: \S*torch-mlir-opt|TorchMlirCompilerError"),
    # Its errors read like iree-compile's, so it is blamed only if it is the last tool named.
    ("lower", r"(?s)\A(?>.*torch-mlir-opt)(?!.*(?:iree-|IREECompiler|EXEC @))"),
    ("compile", r":\d+: error: |: error: '|LLVM ERROR|libIREECompiler|IREECompiler\.dll"),
    ("run", r"iree-run-module|iree-benchmark-module|EXEC @"),
    ("compile", r"iree-compile"),
    ("lower", r"torch-mlir-opt"),
    ("import", r"iree-import-onnx|torch-mlir-import-onnx"),
)


def shows_error(evidence: str) -> bool:
    """Warnings, flags and file names don't count."""
    if _CERTAIN_ERROR.search(evidence):
        return True
    suspects = filter(_ERROR.search, evidence.split("\n"))
    return any(_ERROR.search(_HARMLESS.sub("", line)) for line in suspects)


def guess_stage(evidence: str) -> Stage | None:
    return next((stage for stage, sign in _SIGNS if re.search(sign, evidence)), None)
