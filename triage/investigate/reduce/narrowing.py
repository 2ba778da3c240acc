"""Finding the few nodes that matter: by the diagnostic, then by halves, then one at a time."""

from functools import partial

from onnx import NodeProto

from triage.investigate.reduce import hints
from triage.investigate.reduce.bench import UnfitError
from triage.investigate.reduce.cutting import Fold, cut, rebuild
from triage.investigate.reduce.graphs import copy_of
from triage.investigate.reduce.piece import Piece
from triage.investigate.reduce.search import Search

_NEIGHBOURHOODS = tuple(8 * 3**power for power in range(8))
_FEW = 12
_FOLDS = (Fold.CONSTANTS, Fold.NOTHING)


def follow_diagnostic(search: Search) -> None:
    """Most failures need only the node that they name, or that and its neighbours."""
    piece = search.piece
    suspects = hints.located(piece, search.trial) or hints.named(piece, search.trial)
    if len(piece.nodes) < 2 or not suspects:
        return
    search.begin(f"trying the {piece.nodes[suspects[0]].op_type} that the diagnostic names")
    alone = [partial(cut, piece, [index], fold) for index in suspects for fold in _FOLDS]
    # The first is so often right that running others beside it would be a waste.
    if search.first(alone[:1]) or search.first(alone[1:], smaller=True):
        return
    nearest = hints.nearest_first(piece, suspects[0])
    around = [[suspects[0], *hints.neighbours(piece, suspects[0])]]
    around += [nearest[:count] for count in _NEIGHBOURHOODS if 2 * count < len(nearest)]
    search.first((partial(cut, piece, nodes) for nodes in around), smaller=True)


def bisect(search: Search) -> None:
    """Drop halves, then quarters, eighths and so on, until no single node can go."""
    length = len(search.piece.nodes)
    while (count := len(search.piece.nodes)) > 1:
        length = (min(length, count) + 1) // 2
        search.begin("bisecting the graph" if length > 1 else "removing nodes one at a time")
        _sweep(search, length)
        if length == 1 and len(search.piece.nodes) == count:
            break
    piece = search.piece
    if 1 < len(piece.nodes) <= _FEW:
        # Removing one node can uncover another failure, where removing several does not.
        positions = reversed(range(len(piece.nodes)))
        search.first((partial(cut, piece, [i], f) for i in positions for f in _FOLDS), smaller=True)


def bypass(search: Search) -> None:
    """Drop nodes that only connect two that matter, and connect those directly."""
    while 2 < len(search.piece.nodes) <= _FEW:
        piece = search.piece
        recipes = (partial(_bypassed, piece, index) for index in range(len(piece.nodes)))
        if not search.first(recipes, smaller=True):
            return


def _sweep(search: Search, length: int) -> None:
    """Try once to drop each run of so many nodes, the least likely to matter first."""
    piece = search.piece
    located = hints.located(piece, search.trial)
    # With no lead the end goes first, since what is left then needs no new inputs.
    order = hints.nearest_first(piece, located[0]) if located else range(len(piece.nodes))
    names = [_name(piece.nodes[index]) for index in order]
    runs = [set(names[start : start + length]) for start in range(0, len(names), length)][::-1]
    folds = _FOLDS if length == 1 else _FOLDS[:1]
    while search.first(
        (partial(_without, search.piece, run, fold) for run in runs for fold in folds), smaller=True
    ):
        left = set(map(_name, search.piece.nodes))
        dropped = next((n for n, run in enumerate(runs) if run.isdisjoint(left)), 0)
        runs = runs[dropped + 1 :]


def _name(node: NodeProto) -> tuple[str, ...]:
    """Positions change as nodes go, and their own names are optional."""
    return tuple(node.output)


def _without(piece: Piece, names: set[tuple[str, ...]], fold: Fold) -> Piece:
    return cut(piece, [i for i, node in enumerate(piece.nodes) if _name(node) not in names], fold)


def _bypassed(piece: Piece, position: int) -> Piece:
    node = piece.nodes[position]
    made = node.output[0]
    alike = (n for n in node.input if piece.types.get(n) == piece.types.get(made))
    source = next((name for name in alike if name in piece.makers), None)
    readers = piece.readers.get(made, ())
    direct = all(made in piece.nodes[reader].input for reader in readers)
    if not (source and readers and direct) or len(node.output) > 1 or made in piece.outputs:
        raise UnfitError("its output can't be replaced by an input")
    model = copy_of(piece.model)
    del model.graph.node[position]
    for other in model.graph.node:
        other.input[:] = [source if name == made else name for name in other.input]
    return rebuild(piece, model, piece.values.available(piece.inputs))
