"""Layered layout of the dataset dependency graph."""

from collections import defaultdict
from collections.abc import Mapping
from itertools import pairwise
from statistics import fmean
from typing import NamedTuple

_ROW_HEIGHT, _LAYER_GAP, _CHARACTER_WIDTH = 36, 120, 8


class GraphLayout(NamedTuple):
    width: int
    height: int
    node_width: int
    node_positions: dict[str, tuple[int, int]]
    """The midpoint of each node's left side."""
    edges: list[tuple[str, str, str]]
    """The source name, target name and SVG path of each edge."""


def compute_layout(dependencies: Mapping[str, list[str]]) -> GraphLayout:
    """Lay out `dependencies`, which maps each dataset, in run order, to its inputs.

    An edge gets a dummy vertex in each layer that it crosses, so that it does not overlap a node.
    """
    depths: dict[str, int] = {}
    for name, inputs in dependencies.items():
        depths[name] = 1 + max((depths.get(each, 0) for each in inputs), default=0)
    for file in dict.fromkeys(each for inputs in dependencies.values() for each in inputs if each not in dependencies):
        depths[file] = min(depths[name] for name, inputs in dependencies.items() if file in inputs) - 1
    routes = {
        (source, target): [
            *((source, depth) for depth in range(depths[source], depths[target])),
            (target, depths[target]),
        ]
        for target, inputs in dependencies.items()
        for source in inputs
    }
    vertices = dict.fromkeys([*depths.items(), *(vertex for route in routes.values() for vertex in route)])
    neighbours = defaultdict[tuple[str, int], list[tuple[str, int]]](list)
    for start, end in (link for route in routes.values() for link in pairwise(route)):
        neighbours[start].append(end)
        neighbours[end].append(start)
    layers = [[vertex for vertex in vertices if vertex[1] == depth] for depth in range(max(depths.values()) + 1)]
    height, y_positions = _ROW_HEIGHT * max(map(len, layers)), dict[tuple[str, int], int]()
    # Barycenter sweeps: sort each layer by the mean y coordinate of each vertex's neighbours.
    for layer in [*reversed(layers), *layers[1:], *reversed(layers[:-1])]:
        layer.sort(
            key=lambda vertex: fmean(
                [y_positions[each] for each in neighbours[vertex] if each in y_positions] or [height]
            )
        )
        y_positions |= {
            vertex: (height + _ROW_HEIGHT * (2 * index + 1 - len(layer))) // 2 for index, vertex in enumerate(layer)
        }
    node_width = _CHARACTER_WIDTH * max(map(len, depths)) + 24
    edges = []
    for (source, target), route in routes.items():
        path = f"M{route[0][1] * (node_width + _LAYER_GAP) + node_width},{y_positions[route[0]]}"
        for previous, vertex in pairwise(route):
            x, y = vertex[1] * (node_width + _LAYER_GAP), y_positions[vertex]
            path += (
                f"C{x - _LAYER_GAP // 2},{y_positions[previous]} {x - _LAYER_GAP // 2},{y} {x},{y}"
                + f"h{node_width}" * (vertex != route[-1])
            )
        edges.append((source, target, path))
    node_positions = {
        name: (depth * (node_width + _LAYER_GAP), y_positions[name, depth]) for name, depth in depths.items()
    }
    return GraphLayout(len(layers) * (node_width + _LAYER_GAP) - _LAYER_GAP, height, node_width, node_positions, edges)
