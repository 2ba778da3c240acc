"""Models in files and folders, and the names that their cases get."""

import glob
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePath

from runner.errors import InputError
from runner.files import storable


def find_models(pattern: str, base: Path) -> list[Path]:
    """The models that a file, a folder or a glob stands for."""
    path = base / Path(pattern).expanduser()
    if path.exists() or not glob.has_magic(pattern):
        if not path.exists():
            raise InputError(f"{pattern}: no such file or folder")
        matches = [path]
    else:
        found = glob.glob(os.path.expanduser(pattern), root_dir=base, recursive=True)  # noqa: PTH207, PTH111
        matches = [p for p in (base / name for name in found) if p.is_dir() or is_model(p.name)]
    models = {
        Path(os.path.normpath(model))
        for match in matches
        for model in (models_below(match) if match.is_dir() else [match])
    }
    if not models:
        raise InputError(f"{pattern}: no .onnx files found")
    return sorted(models)


def is_model(name: str) -> bool:
    # macOS leaves a `._NAME` beside each file that it copies or zips.
    return name.lower().endswith(".onnx") and not name.startswith("._")


def models_below(root: Path) -> Iterator[Path]:
    """Follows links to folders. Leaves out hidden folders, environments and snapshots' copies."""
    visited = set()
    for folder, folders, files in os.walk(root, followlinks=True):
        real = os.path.realpath(folder)
        if real in visited or "snapshot.json" in files or "pyvenv.cfg" in files:
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        yield from (Path(folder, name) for name in files if is_model(name))


def case_names(models: Sequence[PurePath]) -> list[str]:
    """`NAME` for `NAME/model.onnx` or `NAME.onnx`, after as many folders as make it unique."""
    parts = [_name_parts(model) for model in models]
    # No folder tells `x.onnx` from `x/model.onnx`, so those keep their files' names.
    twins = Counter(parts)
    parts = [
        (*p[:-1], f"{p[-1]}/{m.name}" if m.name.lower() == "model.onnx" else m.name)
        if twins[p] > 1
        else p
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
    return folders if model.name.lower() == "model.onnx" and folders else (*folders, model.stem)
