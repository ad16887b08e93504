"""Reads the best derivations with distinct words out of a forest.

Every derivation is an earlier one up to some depth from the goal, then a worse edge, then best edges only. So a
derivation that leaves the queue brings in the next edge at its own turning, and a first turning at each later depth.
"""

from typing import NamedTuple

import numpy as np

from dragoman.decode import heap
from dragoman.decode.forest import NO_EDGE, Forest
from dragoman.grammar.rules import Origin, Rules
from dragoman.jit import helper, home_slot, int64, kernel, stir
from dragoman.text.corpus import Sentences

_ATTEMPTS = 20  # derivations looked at for each that is asked for; most repeat the words of a better one
_COPIED = int(Origin.COPIED)
_TURNING = np.dtype([("score", "f8"), ("path", "i4"), ("depth", "i4"), ("edge", "i4")], align=True)


class _Workspace(NamedTuple):
    turnings: np.ndarray  # _TURNING; `path` is where the earlier derivation starts in `paths`
    queue: np.ndarray  # int64
    paths: np.ndarray  # int32: the edges of each derivation looked at, from the goal back
    seen: np.ndarray  # int64: a hash set of digests of outputs; 0 is free


def best_paths(forest: Forest, rules: Rules, lengths: np.ndarray, most: int) -> tuple[Sentences, np.ndarray]:
    """The edges of up to `most` derivations for each sentence, and the offsets of each sentence's derivations."""
    longest = int(lengths.max(initial=0)) + 1
    attempts = min((most - 1) * _ATTEMPTS + 1, heap.MOST_ITEMS // longest)
    room = attempts * longest
    workspace = _Workspace(
        np.empty(room, _TURNING), np.empty(room, np.int64), np.empty(room, np.int32), np.empty(2 * most, np.int64)
    )
    found = Sentences(np.empty(most * int(lengths.sum()), np.int32), np.zeros(most * len(lengths) + 1, np.int64))
    by_sentence = np.zeros(len(lengths) + 1, np.int64)
    _best_paths(forest, rules, most, attempts, workspace, found, by_sentence)
    return found.cut(slice(0, by_sentence[-1])), by_sentence


@helper
def _is_new(seen: np.ndarray, edges: np.ndarray, rules: Rules, path: np.ndarray) -> bool:
    digest = 1
    for edge in path:
        rule = edges[edge]["rule"]
        for place in range(rules.offsets[rule + 1] - 1, rules.offsets[rule] - 1, -1):
            # Copies of different words may share an id, so they are told apart by their place in the source.
            is_copy = rules.origins[rule] == _COPIED
            word = ~int64(edges[edge]["start"]) if is_copy else int64(rules.words[place])
            digest = stir(digest, 2 * word)
    slot = home_slot(digest, len(seen))
    while seen[slot] != 0 and seen[slot] != digest:
        slot = slot + 1 if slot + 1 < len(seen) else 0
    is_new, seen[slot] = seen[slot] == 0, digest
    return is_new


@kernel
def _best_paths(
    forest: Forest,
    rules: Rules,
    most: int,
    attempts: int,
    workspace: _Workspace,
    found: Sentences,
    by_sentence: np.ndarray,
) -> None:
    edges, (turnings, queue, paths, seen) = forest.edges, workspace
    count = 0
    for sentence in range(len(forest.goals)):
        for slot in range(len(seen)):
            seen[slot] = 0
        turnings[0]["score"], turnings[0]["depth"], turnings[0]["edge"] = 0.0, 0, forest.goals[sentence]
        queue[0] = heap.entry(0.0, 0)
        size, turning_count, end = 1, 1, 0
        for _ in range(attempts):
            turning, start = turnings[heap.item_of(queue[0])], end
            size -= 1
            heap.replace_best(queue, size, queue[size])
            for depth in range(turning["depth"]):
                paths[start + depth] = paths[turning["path"] + depth]
            edge, end = turning["edge"], start + turning["depth"]
            while edge != NO_EDGE:
                paths[end] = edge
                if edges[edge]["alternative"] != NO_EDGE:
                    later = turnings[turning_count]
                    later["path"], later["depth"], later["edge"] = start, end - start, edges[edge]["alternative"]
                    later["score"] = turning["score"] + edges[later["edge"]]["score"] - edges[edge]["score"]
                    heap.push(queue, size, heap.entry(later["score"], turning_count))
                    size, turning_count = size + 1, turning_count + 1
                edge, end = edges[edge]["tail"], end + 1
            if _is_new(seen, edges, rules, paths[start:end]):
                for depth in range(end - start):
                    found.words[found.offsets[count] + depth] = paths[end - 1 - depth]
                found.offsets[count + 1] = found.offsets[count] + end - start
                count += 1
            if size == 0 or count - by_sentence[sentence] == most:
                break
        by_sentence[sentence + 1] = count
