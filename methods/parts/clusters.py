"""Clusters of features."""

import torch
from torch import Tensor

from methods.core.errors import NonFiniteError


def k_means(rows: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Return the centres of Euclidean k-means, and each row's cluster. There are no more centres than distinct rows."""
    # Importing these takes a second, which listing the methods should not cost.
    from sklearn.cluster import KMeans
    from threadpoolctl import threadpool_limits

    if not rows.isfinite().all():
        raise NonFiniteError("the features to be clustered are not finite")
    # Several threads would add up their sums in an order that differs from run to run.
    with threadpool_limits(1, "openmp"):
        found = KMeans(min(count, len(rows.unique(dim=0))), n_init=10, random_state=0).fit(rows.cpu().numpy())
    return torch.from_numpy(found.cluster_centers_).to(rows), torch.from_numpy(found.labels_).to(rows.device).long()
