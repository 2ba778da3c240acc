"""Finding the inputs and expected outputs that are stored beside a model."""

import os
import re
from pathlib import Path
from typing import NamedTuple

DATA_FOLDER = "test_data_set_0"

# ONNX's `input_0.pb`, and e2eshark's `input.0.npy`.
_FILE = re.compile(r"(input|output)[_.]?(\d+)\.(pb|npy)", re.IGNORECASE)


class StoredData(NamedTuple):
    inputs: list[Path]
    outputs: list[Path]


def find_stored_data(model: Path, chosen: str | None) -> StoredData:
    """The files of the `chosen` folder, else of the model's own, in numerical order."""
    folder = Path(chosen) if chosen else _own_folder(model)
    numbered: dict[str, dict[int, Path]] = {"input": {}, "output": {}}
    for name in sorted(os.listdir(folder)) if folder else ():  # noqa: PTH208 - hot path
        if folder and (match := _FILE.fullmatch(name)):
            numbered[match[1].lower()][int(match[2])] = folder / name
    inputs, outputs = ([files[n] for n in sorted(files)] for files in numbered.values())
    return StoredData(inputs, outputs)


def _own_folder(model: Path) -> Path | None:
    folder = model.parent / DATA_FOLDER
    if not folder.is_dir():
        return None
    # Beside several models, the data belongs to `model.onnx` alone.
    if model.name.lower() == "model.onnx" or len(list(model.parent.glob("*.onnx"))) == 1:
        return folder
    return None
