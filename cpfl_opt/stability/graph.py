"""The graph of improving moves, and why a game may have no stable partition."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from cpfl_opt.errors import InputError, Stopped, quoted
from cpfl_opt.games.game import Game
from cpfl_opt.games.grid import members_of
from cpfl_opt.games.partition import Partition
from cpfl_opt.limits import Limit, Limited
from cpfl_opt.stability.concepts import read_concepts
from cpfl_opt.stability.dynamics import BY_MOVES, moves_from, played, read_moving_concepts
from cpfl_opt.stability.standing import Standing
from cpfl_opt.stability.verdicts import deviations
from cpfl_opt.stability.witness import Witness
from cpfl_opt.stability.worths import halves

if TYPE_CHECKING:
    import networkx

Node = tuple[tuple[str, ...], ...]
MOST_WHOLE = 9
MOST_NODES = 50_000
_MOST_WALKED = 5_000


def deviation_graph(
    game: Game, concept: Any, start: Any = None, *, max_nodes: int = MOST_NODES, time_limit: Limited = None
) -> "networkx.DiGraph":
    """The partitions of a game, with an edge for each improving move.

    Without `start` the graph has every partition, which serves up to 9 agents; with it, those that moves
    reach from there. `concept` may name several, whose moves are pooled. A node is a tuple of tuples of
    names, with the attributes `value` and `stable`. An edge has `coalition`, `mover` and `text`.

    `graph.graph` holds `sinks`, the stable partitions; `dead_ends`, where every move would strand agents who
    cannot form a coalition; `cycles`, a shortest cycle through one node of each group of partitions that
    reach one another; and `truncated`. That is true if `max_nodes` or the time limit left nodes
    unexplored, whose `stable` is None.

    >>> from cpfl_opt import Hedonic
    >>> deviation_graph(Hedonic(means=[0, 1, 2], sampling_variance=1), "strict-core").graph["sinks"]
    []
    """
    import networkx

    if not isinstance(game, Game):
        raise InputError(f"expected a finite game, such as `load` returns, not {quoted(game)}")
    if isinstance(max_nodes, bool) or not isinstance(max_nodes, int) or max_nodes < 1:
        raise InputError(f"max_nodes must be a positive whole number, not {quoted(max_nodes)}")
    if start is None and game.size > MOST_WHOLE:
        raise InputError(
            f"too many agents for the whole graph: {game.size}, where the limit is {MOST_WHOLE}; give a start"
        )
    concepts = read_moving_concepts(concept)
    graph = networkx.DiGraph(concepts=list(concepts), truncated=False)
    starts = _partitions(game, (1 << game.size) - 1) if start is None else [game.partition(start).coalitions]
    with Limit.of(time_limit) as limit:
        try:
            _explore(
                graph,
                game,
                concepts,
                (Partition.from_members(game.names, s) for s in starts),
                max_nodes,
                limit,
            )
        except Stopped:
            graph.graph["truncated"] = True
    stable = dict(graph.nodes(data="stable"))
    graph.graph["sinks"] = [node for node in graph if stable[node]]
    graph.graph["dead_ends"] = [
        node for node in graph if stable[node] is False and not graph.out_degree(node)
    ]
    graph.graph["cycles"] = [
        _cycle(graph.subgraph(group))
        for group in networkx.strongly_connected_components(graph)
        if len(group) > 1
    ]
    return graph


def _explore(
    graph: "networkx.DiGraph",
    game: Game,
    concepts: tuple[str, ...],
    starts: Iterator[Partition],
    most: int,
    limit: Limit,
) -> None:
    pending: deque[tuple[Node, Partition]] = deque()

    def visit(partition: Partition) -> Node:
        if (node := tuple(map(tuple, partition))) not in graph:
            if len(graph) == most:
                raise Stopped("too many partitions")
            graph.add_node(node, value=float(game.partition_worth(partition) * game.sense), stable=None)
            pending.append((node, partition))
        return node

    for start in starts:
        visit(start)
        while pending:
            limit.check()
            (node, partition), stable = pending.popleft(), True
            for witness, after in (
                move for name in concepts for move in moves_from(game, partition, name, limit)
            ):
                stable = False
                if after is not None and not graph.has_edge(node, reached := visit(after)):
                    graph.add_edge(
                        node, reached, coalition=witness.coalitions[0], mover=witness.mover, text=str(witness)
                    )
            graph.nodes[node]["stable"] = stable


def _cycle(group: "networkx.DiGraph") -> list[Node]:
    import networkx

    first = min(group)
    paths = networkx.single_source_shortest_path(group, first)
    return list(min((paths[last] for last in sorted(group.predecessors(first))), key=len))


def _partitions(game: Game, agents: int) -> Iterator[list[tuple[int, ...]]]:
    if game.forms(members_of(agents)):
        yield [members_of(agents)]
    for part, rest in halves(agents):
        if game.forms(members_of(part)):
            yield from ([members_of(part), *others] for others in _partitions(game, rest))


@dataclass(frozen=True, repr=False)
class Instability:
    """Improving moves that return to where they began, or end in one that strands some agents."""

    kind: str
    """Either "cycle" or "dead-end"."""
    moves: list[Witness]

    def to_dict(self) -> dict[str, Any]:
        steps = [
            {"partition": move.standing.partition.to_list(), "move": move.to_dict()} for move in self.moves
        ]
        return {"kind": self.kind, "steps": steps}

    def __repr__(self) -> str:
        lines = [
            "Improving moves go round in a cycle:"
            if self.kind == "cycle"
            else "Improving moves lead to a dead end:"
        ]
        for number, move in enumerate(self.moves, start=1):
            shown = " ".join(map(move.standing.game.names.braces, move.standing.coalitions))
            lines += [f"{number:>3}. {shown}", f"     {move}"]
        ending = (
            "That leads back to 1."
            if self.kind == "cycle"
            else "Those left behind cannot form any allowed group."
        )
        return "\n".join([*lines, ending])


def explain_instability(
    game: Game, concept: Any, limit: Limit | None = None, start: Partition | None = None
) -> Instability | None:
    """Follow improving moves, under one concept or several, to a cycle or a dead end.

    The walk begins at `start`, or else with the smallest allowed groups or any partition. Gives None if the
    game has no partition, or the walk reaches one that no move leaves, or a limit.
    """
    limit = limit or Limit()
    concepts = [name for name in read_concepts(concept) if name in BY_MOVES]
    partition = start or _any_partition(game)
    visited: dict[Partition, int] = {}
    moves: list[Witness] = []
    try:
        while partition is not None and partition not in visited and len(moves) < _MOST_WALKED:
            visited[partition], standing = len(moves), Standing(game, partition)
            move = next((move for name in concepts for move in deviations(standing, name, limit)), None)
            if move is None:
                return None
            moves.append(move.confirmed())
            if (partition := played(move)) is None:
                return Instability("dead-end", moves)
    except Stopped:
        return None
    return Instability("cycle", moves[visited[partition] :]) if partition in visited else None


def _any_partition(game: Game) -> Partition | None:
    coalitions: list[tuple[int, ...]] | None = game.smallest_groups
    if not all(map(game.forms, game.smallest_groups)):
        coalitions = next(_partitions(game, (1 << game.size) - 1), None) if game.size <= 12 else None
    return None if coalitions is None else Partition.from_members(game.names, coalitions)
