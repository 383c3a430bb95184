"""Preprocessing for pictures of one written or printed character."""

from functools import cache

import numpy as np

_PAPER, _INK = 0.02, 0.98  # Quantiles of brightness, once the strokes are the light part.


def light_on_dark(pixels: np.ndarray) -> np.ndarray:
    """Whatever the colours of ink and paper were, so that neither tells the domains apart."""
    grey = pixels.mean(2, dtype=np.float32)
    grey = (grey - grey.mean()) / (grey.std() + 1e-3)
    levels = np.sort(grey, axis=None)
    # Clean paper shows at the corners. Failing that, strokes are central, and the rarer shade.
    corners = grey[:: len(grey) - 1, :: len(grey) - 1]
    clean = np.sum(corners < levels[0] + 0.1) - np.sum(corners > levels[-1] - 0.1)
    central = np.vdot(grey, _middle(len(grey)) + 0.2 * grey * grey)
    if (clean if abs(clean) > 1 else central) < 0:
        grey, levels = -grey, -levels[::-1]
    paper, ink = levels[int(_PAPER * grey.size)], levels[int(_INK * grey.size)]
    scaled = ((grey - paper) * (255 / max(ink - paper, 0.5))).clip(0, 255).round()
    return np.asarray(scaled.astype(np.uint8)[..., None].repeat(pixels.shape[2], 2))


@cache
def _middle(side: int) -> np.ndarray:
    """High on a plateau where an upright character stands, with a mean of 0 and a spread of 1."""
    places = np.linspace(-1, 1, side, dtype=np.float32)
    weights = np.exp(-((places[:, None] / 0.85) ** 6) - (places / 0.55) ** 4)
    return np.asarray((weights - weights.mean()) / weights.std())
