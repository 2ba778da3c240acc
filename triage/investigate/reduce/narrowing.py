"""Finding the few nodes that matter: by the diagnostic, then by halves, then one at a time."""

from collections.abc import Iterator
from functools import partial

from triage.investigate.reduce import hints
from triage.investigate.reduce.bench import UnfitError
from triage.investigate.reduce.cutting import Fold, cut, rebuild
from triage.investigate.reduce.graphs import copy_of
from triage.investigate.reduce.piece import Piece
from triage.investigate.reduce.search import Recipe, Search

_RADII = (1, 2, 4, 8, 16)
_FEW = 12
_FOLDS = (Fold.CONSTANTS, Fold.NOTHING)


def follow_diagnostic(search: Search) -> None:
    """Most failures need only the node that they name, or that and its neighbours."""
    piece = search.piece
    located = hints.located(piece, search.trial)
    suspects = list(dict.fromkeys([*located, *hints.named(piece, search.trial)]))
    if len(piece.nodes) < 2 or not suspects:
        return
    search.begin(f"trying the {piece.nodes[suspects[0]].op_type} that the diagnostic names")
    alone = [partial(cut, piece, [index], fold) for index in suspects for fold in _FOLDS]
    # The first is so often right that running others beside it would be a waste.
    if search.first(alone[:1]) or search.first(alone[1:], smaller=True):
        return
    around = (hints.neighbourhood(piece, suspects[0], radius) for radius in _RADII)
    search.first((partial(cut, piece, n) for n in around if 2 * len(n) <= piece.size), smaller=True)


def bisect(search: Search) -> None:
    """Keep a half, or drop a quarter, an eighth and so on, until no single node can go."""
    parts = 2
    while (count := len(search.piece.nodes)) > 1:
        parts = min(parts, count)
        search.begin("removing nodes one at a time" if parts == count else "bisecting the graph")
        if search.first(_without_a_part(search.piece, parts), smaller=True):
            # Parts stay as long as they were.
            parts = max(2, round(parts * len(search.piece.nodes) / count))
        elif parts < count:
            parts *= 2
        else:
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


def _without_a_part(piece: Piece, parts: int) -> Iterator[Recipe]:
    count = len(piece.nodes)
    # The end goes first: what is left then needs no new inputs.
    for part in reversed(range(parts)):
        keep = [*range(part * count // parts), *range((part + 1) * count // parts, count)]
        for fold in _FOLDS if parts == count else _FOLDS[:1]:
            yield partial(cut, piece, keep, fold)


def _bypassed(piece: Piece, position: int) -> Piece:
    node = piece.nodes[position]
    made = node.output[0]
    computed = {name for other in piece.nodes for name in other.output}
    alike = (n for n in node.input if n in computed and piece.types.get(n) == piece.types.get(made))
    source = next(alike, None)
    readers = piece.readers.get(made, ())
    direct = all(made in piece.nodes[reader].input for reader in readers)
    if not (source and readers and direct) or len(node.output) > 1 or made in piece.outputs:
        raise UnfitError("its output can't be replaced by an input")
    model = copy_of(piece.model)
    del model.graph.node[position]
    for other in model.graph.node:
        other.input[:] = [source if name == made else name for name in other.input]
    return rebuild(piece, model, piece.values.available(piece.inputs))
