"""Preprocessing for pictures of one written or printed character."""

from functools import cache
from types import ModuleType
from typing import Any

import numpy as np

_PAPER, _INK = 0.02, 0.98  # Quantiles of brightness, once the strokes are the light part.


def light_on_dark(pixels: Any, xp: ModuleType = np) -> Any:
    """Whatever the colours of ink and paper were, so that neither tells the domains apart.

    Takes and gives images x height x width x channels, as floats from 0 to 255. `xp` is NumPy or,
    to put this step into an exported model, torch.
    """
    side, along = pixels.shape[1], {"axis": 1, "keepdims": True}
    grey = pixels.mean(3).reshape(-1, side**2)
    grey = grey - grey.mean(**along)
    grey = grey / ((grey * grey).mean(**along) ** 0.5 + 1e-3)
    levels = np.sort(grey) if xp is np else grey.sort().values
    # Clean paper shows at the corners. Failing that, strokes are central, and the rarer shade.
    corners = grey[:, [0, side - 1, side**2 - side, side**2 - 1]]
    dark, light = corners < levels[:, :1] + 0.1, corners > levels[:, -1:] - 0.1
    clean = dark.sum(**along) - light.sum(**along)
    central = (grey * (xp.asarray(_middle(side)) + 0.2 * grey * grey)).sum(**along)
    negative = (clean < -1) | ((clean <= 1) & (central < 0))
    paper, ink = (
        xp.where(negative, -levels[:, -1 - rank, None], levels[:, rank, None])
        for rank in (int(_PAPER * side**2), int(_INK * side**2))
    )
    scaled = (xp.where(negative, -grey, grey) - paper) * (255 / (ink - paper).clip(0.5))
    return xp.broadcast_to(scaled.clip(0, 255).round().reshape(-1, side, side, 1), pixels.shape)


@cache
def _middle(side: int) -> np.ndarray:
    """High on a plateau where an upright character stands, with a mean of 0 and a spread of 1."""
    places = np.linspace(-1, 1, side, dtype=np.float32)
    weights = np.exp(-((places[:, None] / 0.85) ** 6) - (places / 0.55) ** 4).ravel()
    return np.asarray((weights - weights.mean()) / weights.std())
