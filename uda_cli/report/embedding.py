"""Features laid out on a plane."""

import numpy as np


def flatten(features: np.ndarray) -> np.ndarray:
    """t-SNE: near points were near, and nothing else about the layout means anything."""
    from sklearn.manifold import TSNE

    perplexity = min(30, max(1, (len(features) - 1) / 3))
    tsne = TSNE(perplexity=perplexity, max_iter=400, init="random", random_state=0)
    return np.asarray(tsne.fit_transform(features))
