"""Which nodes a failure's own words point to."""

import heapq
import re
from itertools import islice
from pathlib import Path

from onnx import NodeProto, TensorProto

from runner.stages.importing import IR
from runner.tasks.graphs import nested_nodes
from triage.investigate.reduce.piece import Piece
from triage.investigate.trial import Trial

_POSITION = re.compile(rf'(?<![\w.]){re.escape(IR)}"?:(\d{{1,9}}):\d+')
# An op of the main function, which the importer prints first and indents by four.
_TOP_LEVEL_OP = re.compile(rb'    (?:%[^=]*= )?(?:torch\.operator "onnx\.(\w+)"|(?:func\.)?call @)')
_NAMED_OP = re.compile(r'\bonnx\.([A-Z]\w+)|op_type: ?"?(\w+)|\b(?:OpType|Op):? "?([A-Z]\w+)')
_INDEXING = (TensorProto.INT64, TensorProto.BOOL)
_MOST_PLACES = 4
_MOST_OF_A_KIND = 4


def located(piece: Piece, trial: Trial) -> list[int]:
    """The nodes at the positions in the diagnostic, the cause's first."""
    if not (trial.folder and trial.result and (trial.folder / IR).is_file()):
        return []
    lines = trial.result.evidence.split("\n")
    cause = (trial.signature and trial.signature.line) or 0
    numbers = _POSITION.findall("\n".join(lines[cause:]))
    places = list(dict.fromkeys(map(int, numbers)))[:_MOST_PLACES]
    ops = _ops_by_line(trial.folder / IR, max(places, default=0))
    # The importer gives the others one op each, in order.
    nodes = [index for index, node in enumerate(piece.nodes) if node.op_type != "Constant"]
    found = []
    for place in places:
        ordinal, op = ops.get(place, (len(nodes), ""))
        if ordinal < len(nodes) and op in ("", piece.nodes[nodes[ordinal]].op_type):
            found.append(nodes[ordinal])
    return list(dict.fromkeys(found))


def named(piece: Piece, trial: Trial) -> list[int]:
    """Nodes that are, or hold, an op that the message names: one of each form."""
    signature = trial.signature
    if signature is None:
        return []
    text = f"{signature.op} {signature.facets.get('onnx_op')} {signature.message}"
    ops = {name for groups in _NAMED_OP.findall(text) for name in groups if name} - {"Constant"}
    for function in (*piece.model.functions, *reversed(piece.model.functions)):
        if any(node.op_type in ops for node in nested_nodes(function.node)):
            ops.add(function.name)
    forms: dict[object, int] = {}
    for index, node in enumerate(piece.nodes):
        if any(inner.op_type in ops for inner in nested_nodes([node])):
            forms.setdefault(_form(piece, node), index)
    return list(forms.values())[:_MOST_OF_A_KIND]


def neighbours(piece: Piece, centre: int) -> dict[int, int]:
    """The nodes at the other end of its edges, each with how far it counts as being.

    What feeds a node matters more often than what reads it. Constants are left to be folded.
    """
    after = piece.nodes[centre].output
    before = (name for name in piece.reads[centre] if name not in piece.constants)
    readers = {reader: 2 for name in after for reader in piece.readers.get(name, ())}
    return readers | {piece.makers[name]: 1 for name in before if name in piece.makers}


def nearest_first(piece: Piece, centre: int) -> list[int]:
    """Every node, by its distance from this one."""
    found: dict[int, None] = {}
    waiting = [(0, centre)]
    while waiting:
        distance, index = heapq.heappop(waiting)
        if index not in found:
            found[index] = None
            for other, step in neighbours(piece, index).items():
                heapq.heappush(waiting, (distance + step, other))
    return [*found, *(index for index in range(len(piece.nodes)) if index not in found)]


def data_sources(piece: Piece, centre: int, most: int) -> list[int]:
    """It and the nodes that compute its data, the nearest first, but none for shapes or indices.

    Those are most of an exported graph, so these reach much further for their number.
    """
    found = [centre]
    for index in found:
        for name in piece.reads[index]:
            tensor = piece.types[name].tensor_type if name in piece.types else None
            is_data = not (name in piece.constants or (tensor and tensor.elem_type in _INDEXING))
            if is_data and name in piece.makers and piece.makers[name] not in found:
                found.append(piece.makers[name])
        if len(found) > most:
            break
    return found[:most]


def _ops_by_line(path: Path, last: int) -> dict[int, tuple[int, str]]:
    """For each line of the main function, the op that it belongs to: its ordinal and name."""
    ops: dict[int, tuple[int, str]] = {}
    count, name = 0, ""
    with path.open("rb") as file:
        for number, line in enumerate(islice(file, last), 1):
            if line.startswith(b"  }"):
                break
            if op := _TOP_LEVEL_OP.match(line):
                if op[1] == b"Constant":
                    continue
                count, name = count + 1, (op[1] or b"").decode()
            if op or (count and line.startswith(b"     ")):
                ops[number] = count - 1, name
    return ops


def _form(piece: Piece, node: NodeProto) -> object:
    tensors = [piece.types[name].tensor_type for name in node.input if name in piece.types]
    types = [(tensor.elem_type, len(tensor.shape.dim)) for tensor in tensors]
    return node.op_type, tuple(a.SerializeToString() for a in node.attribute), tuple(types)
