"""The graph of improving moves."""

from collections import deque
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from cpfl_opt.errors import InputError, Stopped, quoted
from cpfl_opt.games.game import Game
from cpfl_opt.games.partition import Partition
from cpfl_opt.limits import Limit, Limited
from cpfl_opt.stability.dynamics import every_partition, moves_from, read_moving_concepts

if TYPE_CHECKING:
    import networkx

Node = tuple[tuple[str, ...], ...]
MOST_WHOLE = 9
MOST_NODES = 50_000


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
    starts = (
        every_partition(game, (1 << game.size) - 1) if start is None else [game.partition(start).coalitions]
    )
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
