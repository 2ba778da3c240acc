"""ONNX to MLIR's torch dialect."""

from runner.attempt import Attempt
from runner.jobs import Job
from runner.manifest import MODEL, WEIGHTS

IR = "model.mlir"
PARAMETERS = "model_params.irpa"

_PROTOBUF_LIMIT = 2**31 - 1


def run(attempt: Attempt) -> None:
    facts, options = attempt.manifest.facts, attempt.options
    refback = attempt.settings.route == "refback"
    args = [MODEL, "-o", IR]
    # torch-mlir's importer would also go down to an older opset, which nobody means.
    if upgrades := options.opset and facts.opset and options.opset > facts.opset:
        args += ["--opset-version", str(options.opset)]
        attempt.learned["opset"] = options.opset
    if attempt.manifest.external_data:
        args += ["--data-dir", WEIGHTS]
    large = facts.size > _PROTOBUF_LIMIT
    if not refback and (large if options.externalize is None else options.externalize):
        args += ["--externalize-params"]
        args += ["--large-model"] if large and not upgrades else []
    args += [*attempt.settings.target.import_flags, *options.import_flags]
    tool = attempt.toolchain.torch_mlir_importer if refback else attempt.toolchain.iree_importer
    attempt.require(Job("import", tool, tuple(args), reads=(MODEL,), writes=(IR, PARAMETERS)))
