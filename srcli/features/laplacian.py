"""Laplacianfaces (He, Yan, Hu, Niyogi and Zhang, 2005): neighbours stay neighbours."""

import numpy as np

from srcli.arrays import Floats, Ints, members_by_class
from srcli.features.embedding import Embedding

_NEIGHBOURS = 5


class Laplacian(Embedding):
    """Locality preserving projections, on a graph from each image to the nearest of its class."""

    name = "laplacian"
    usual_dimension = 120

    def scatters(self, points: Floats, classes: Ints) -> tuple[Floats, Floats]:
        """X'DX and X'LX, for the graph's degrees D and Laplacian L."""
        degrees = np.ones(len(points))
        stretch = np.zeros((points.shape[1],) * 2)
        for members in members_by_class(classes):
            edges = _neighbour_graph(points[members])
            degrees[members] += edges.sum(axis=1)
            laplacian = np.diag(edges.sum(axis=1)) - edges
            stretch += points[members].T @ (laplacian @ points[members])
        return (points.T * degrees) @ points, stretch


def _neighbour_graph(points: Floats) -> Floats:
    """1 where either of two points is among the other's nearest, else 0."""
    closeness = points @ points.T - np.vecdot(points, points) / 2
    nearest = np.argsort(-closeness, axis=1)[:, 1 : _NEIGHBOURS + 1]
    edges = np.zeros_like(closeness)
    np.put_along_axis(edges, nearest, 1, axis=1)
    symmetric: Floats = np.maximum(edges, edges.T)
    return symmetric
