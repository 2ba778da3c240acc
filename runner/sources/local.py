"""Models in files and folders, and the names that their cases get."""

import glob
import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path, PurePath

from runner.errors import InputError
from runner.files import storable, typed_path
from runner.sources.given_ir import is_ir_file

_USUAL_NAMES = ("model.onnx", "model.mlir", "model.mlirbc")


def find_models(pattern: str, base: Path, tell: Callable[[str], None]) -> list[Path]:
    """The models that a file, a folder or a glob stands for.

    MLIR counts only where there is no ONNX, as it is so often what was imported from that.
    """
    path = base / typed_path(pattern)
    if path.exists() or not glob.has_magic(pattern):
        if not path.exists():
            raise InputError(f"{pattern}: no such file or folder")
        matches = [path]
    else:
        found = glob.glob(os.path.expanduser(pattern), root_dir=base, recursive=True)  # noqa: PTH207, PTH111
        matches = [p for p in (base / name for name in found) if p.is_dir() or _is_case(p.name)]
    files = {
        Path(os.path.normpath(model))
        for match in matches
        for model in (models_below(match, _is_case) if match.is_dir() else [match])
    }
    if not files:
        raise InputError(f"{pattern}: no .onnx files found, nor .mlir or .mlirbc")
    models = {file for file in files if not is_ir_file(file.name)}
    homes = {model.parent for model in models}
    if models and (apart := sorted(file for file in files if file.parent not in homes)):
        tell(
            f"{pattern} has ONNX models, so its MLIR is left out, such as {apart[0].name} in "
            f"{apart[0].parent.name}. A glob that ends in *.mlir runs that."
        )
    return sorted(models or files)


def has_usual_name(model: PurePath) -> bool:
    """Such a case is named after its folder."""
    return model.name.lower() in _USUAL_NAMES


def _is_case(name: str) -> bool:
    return is_model(name) or is_ir_file(name)


def is_model(name: str) -> bool:
    # macOS leaves a `._NAME` beside each file that it copies or zips.
    return name.lower().endswith(".onnx") and not name.startswith("._")


def models_below(root: Path, wanted: Callable[[str], bool] = is_model) -> Iterator[Path]:
    """Follows links to folders. Leaves out hidden folders, environments and snapshots' copies."""
    visited = set()
    for folder, folders, files in os.walk(root, followlinks=True):
        real = os.path.realpath(folder)
        if real in visited or "snapshot.json" in files or "pyvenv.cfg" in files:
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        if "reproducer.json" in files:  # Its other MLIR is parts of its model.
            files = [name for name in files if name in _USUAL_NAMES or not is_ir_file(name)]
        yield from (Path(folder, name) for name in files if wanted(name))


def case_names(models: Sequence[PurePath]) -> list[str]:
    """`NAME` for `NAME/model.onnx` or `NAME.onnx`, after as many folders as make it unique."""
    parts = [_name_parts(model) for model in models]
    # No folder tells `x.onnx` from `x/model.onnx`, so those keep their files' names.
    twins = Counter(parts)
    parts = [
        (*p[:-1], f"{p[-1]}/{m.name}" if has_usual_name(m) else m.name) if twins[p] > 1 else p
        for p, m in zip(parts, models, strict=True)
    ]
    depths = [1] * len(parts)
    while True:
        names = ["/".join(p[-depth:]) for p, depth in zip(parts, depths, strict=True)]
        counts = Counter(names)
        clashing = [i for i, n in enumerate(names) if counts[n] > 1 and depths[i] < len(parts[i])]
        if not clashing:
            return [storable(name) for name in names]
        for index in clashing:
            depths[index] += 1


def _name_parts(model: PurePath) -> tuple[str, ...]:
    folders = model.parent.parts[1:] if model.is_absolute() else model.parent.parts
    return folders if has_usual_name(model) and folders else (*folders, model.stem)
