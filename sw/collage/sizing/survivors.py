"""How many centres a sieve leaves, for the cycle model."""

import numpy as np
from numpy.typing import NDArray

from ..config import CoreConfig, Settings
from ..windows import Windows, fine_radius

_Ints = NDArray[np.int32]


def survivor_counts(
    config: CoreConfig, windows: Windows | None, settings: Settings, points: _Ints, centres: _Ints
) -> NDArray[np.float64]:
    """The mean for `points`, without a probe and with one."""
    fines = [windows.show(config, codes) if windows else codes for codes in (points, centres)]
    lost = config.fine_bits - config.sketch_bits
    ours, theirs = ((fine >> lost).astype(np.int16) for fine in fines)
    gaps = np.abs(ours[:, None] - theirs)

    def reach(distance: int | NDArray[np.integer]) -> NDArray[np.int64]:
        distance = np.maximum(distance, settings.amber * settings.learns).astype(np.int64)
        return np.reshape(fine_radius(config, distance, windows.shift) if windows else distance, (-1, 1))

    unlimited = settings.scores or settings.mode == "neighbours"
    farthest = config.max_radius if unlimited else settings.green
    if settings.geometry == "box":
        return np.full(2, (gaps.max(axis=-1) <= -(-reach(farthest) >> lost)).sum(axis=1).mean())

    our_errors, their_errors = (np.abs((fine >> lost) - fine % 2**lost).sum(axis=-1) for fine in fines)
    bounds = (2**lost + 1) * gaps.sum(axis=-1, dtype=np.int32) - our_errors[:, None] - their_errors
    likeliest = centres[np.argsort(bounds, axis=1)[:, : settings.results_per_point]]
    probed = np.abs(likeliest - points[:, None]).sum(axis=-1).max(axis=1)
    probed = (
        np.maximum(probed * settings.scores, settings.green)
        if settings.mode == "teach"
        else np.minimum(probed, farthest)
    )
    return np.array([(bounds <= reach(limit)).sum(axis=1).mean() for limit in (farthest, probed)])
