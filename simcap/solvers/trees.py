"""A scikit-learn regression tree, read off at every size on its way to the largest."""

from collections.abc import Sequence

import numpy as np


class NestedTree:
    """A tree grown best split first, so that its first 2L − 1 nodes are the tree of L leaves.

    Args:
        weights: how often each row counts; by default once.
        split_features: the inputs tried at each split.
    """

    def __init__(
        self,
        x: np.ndarray,
        targets: np.ndarray,
        max_leaves: int,
        split_features: int,
        seed: int,
        weights: np.ndarray | None = None,
    ) -> None:
        from sklearn.tree import DecisionTreeRegressor

        self._model = DecisionTreeRegressor(
            max_leaf_nodes=max_leaves, max_features=split_features, random_state=seed
        ).fit(x, targets, weights)
        nodes = self._model.tree_
        self.leaves: int = nodes.n_leaves
        self._parents = np.zeros(nodes.node_count, int)
        splits = np.flatnonzero(nodes.children_left >= 0)
        for children in (nodes.children_left, nodes.children_right):
            self._parents[children[splits]] = splits

    def predict(self, x: np.ndarray, leaves: Sequence[int]) -> np.ndarray:
        """``(len(leaves), points, outputs)``: the predictions at each limit on the leaves."""
        reached, values = self._model.apply(x), self._model.tree_.value[..., 0]
        return np.stack([values[self._last_ancestors(limit)[reached]] for limit in leaves])

    def _last_ancestors(self, leaves: int) -> np.ndarray:
        """Where a point bound for each node stops in the smaller tree."""
        nodes = np.arange(len(self._parents))
        stops = np.where(nodes < 2 * leaves - 1, nodes, self._parents)
        while (stops >= 2 * leaves - 1).any():
            stops = stops[stops]
        return stops
