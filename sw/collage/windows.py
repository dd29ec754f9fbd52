"""Where a sieve's windows lie. Results never depend on them, and speed does."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .config import WINDOW_BITS, CoreConfig, Geometry
from .errors import CollageError
from .registers import WINDOW

LEAST_SAMPLE = 16
"""Fewer points than this say too little for a fit."""

_SAMPLE, _PAIRS, _MOST_VALUES = 192, 512, 2**17  # the last bounds pairs x coordinates
_MOST_ABUTTING, _STARTS_PER_WIDTH = 6, 4
_Ints = NDArray[np.int32]
_Floats = NDArray[np.float64]


def sample_of(points: NDArray[np.integer]) -> NDArray[np.integer]:
    """All that a fit looks at."""
    return points[:: max(-(-len(points) // _SAMPLE), 1)]


def window_pages(config: CoreConfig) -> int:
    """Whole points that wait to be shown through the windows. Short ones need more, to cover the latency."""
    return 2 if config.pieces > 12 else 4


@dataclass(frozen=True, eq=False)
class Windows:
    """A `starts` and a `skips` for each window, as SET_WINDOW takes them. All are 2 ** `shift` codes wide."""

    starts: _Ints
    skips: _Ints
    shift: int

    @classmethod
    def default(cls, config: CoreConfig) -> Self:
        """Those at power-on: the whole range of coordinates that are spread evenly over a point."""
        rows = config.windows // config.window_columns
        skips = np.diff(np.arange(rows) * config.pieces // rows, prepend=0).repeat(config.window_columns)
        return cls(np.zeros(config.windows, np.int32), skips.astype(np.int32), config.bits)

    @classmethod
    def fit(cls, config: CoreConfig, codes: ArrayLike, radius: int) -> "Windows":
        """Those that best rule out centres beyond `radius`, for points like `codes`."""
        codes = np.asarray(codes)
        if len(codes) < LEAST_SAMPLE:
            return cls.default(config)
        return WindowSurvey(codes, radius, "box" if config.geometry == "box" else "l1").fit(config)

    def check(self, config: CoreConfig) -> None:
        if not self.starts.shape == self.skips.shape == (config.windows,) or not config.windows:
            raise CollageError(f"this core has {config.windows} `windows`, not {self.starts.size}")
        within = ((self.starts, 2**config.bits), (self.skips, config.pieces))
        if self.shift not in config.window_shifts or any(v.min() < 0 or v.max() >= end for v, end in within):
            raise CollageError("these windows are for another build: fit them again")

    def arguments(self) -> NDArray[np.int64]:
        """ARGUMENT for each SET_WINDOW."""
        return WINDOW.pack(
            start=self.starts.astype(np.int64), skip=self.skips.astype(np.int64), last_bit=self.shift - 1
        )

    def show(self, config: CoreConfig, codes: NDArray[np.integer]) -> _Ints:
        """What each window shows of each point."""
        columns, width = config.window_columns, config.piece_coordinates
        skips, starts = self.skips.reshape(-1, columns), self.starts.reshape(-1, columns).copy()
        for row in range(1, len(starts)):
            starts[row] = np.where(skips[row], starts[row], starts[row - 1] + 2**self.shift)
        watched = skips.cumsum(axis=0) * width + np.arange(columns)
        live = ((watched < codes.shape[-1]) & (np.arange(columns) < width)).ravel()
        return _shown(codes[..., watched.ravel() * live].astype(np.int32) - starts.ravel(), self.shift) * live


class WindowSurvey:
    """How well each window that there could be parts the sample's closest pairs beyond `radius`."""

    def __init__(self, codes: NDArray[np.integer], radius: int, geometry: Geometry) -> None:
        self._codes, self._radius, self._is_box = codes, radius, geometry == "box"
        self._tables: dict[tuple[int, int], tuple[_Floats, _Ints]] = {}

    def fit(self, config: CoreConfig) -> Windows:
        fits = (self._allot(config, shift) for shift in config.window_shifts)
        return max(fits, key=lambda fit: fit[0])[1]

    @cached_property
    def _pairs(self) -> _Ints:
        """Both ends of each. Pairs within `radius` are taken only for want of others."""
        sample = sample_of(self._codes).astype(np.int32)
        combine = np.maximum if self._is_box else np.add
        rows, others = np.triu_indices(len(sample), 1)
        distances = np.concatenate(
            [combine.reduce(np.abs(sample[row + 1 :] - point), axis=1) for row, point in enumerate(sample)]
        )
        count = int(np.clip(_MOST_VALUES // sample.shape[1], 64, _PAIRS))
        order = np.lexsort((distances, distances <= self._radius))
        order = order[: max(count, len(order) // 8)]
        chosen = order[:: -(-len(order) // count)]
        return sample[np.stack([rows[chosen], others[chosen]])]

    def _gain(self, config: CoreConfig, starts: _Ints, shift: int) -> _Floats:
        """For each coordinate: what its window adds to an L1 bound, or the share of pairs that it rules out."""
        fine, lost = _shown(self._pairs - starts, shift), WINDOW_BITS - config.sketch_bits
        gaps = np.abs(np.subtract(*(fine >> lost)))
        if self._is_box:
            return (gaps > -(-fine_radius(config, self._radius, shift) >> lost)).mean(axis=0)
        errors = np.abs((fine >> lost) - fine % 2**lost).sum(axis=0)
        return ((2**lost + 1) * gaps - errors).mean(axis=0) * 2.0**shift

    def _table(self, config: CoreConfig, shift: int) -> tuple[_Floats, _Ints]:
        """For 0, 1, 2 and more abutting windows on each coordinate: the best gain, and the start for it."""
        if (key := (config.bits, shift)) not in self._tables:
            most = 1 if self._is_box else min(_MOST_ABUTTING, 2 ** (config.bits - shift))
            step, count = max(2**shift // _STARTS_PER_WIDTH, 1), (most + 1) * _STARTS_PER_WIDTH
            middle = np.median(self._pairs, axis=(0, 1)).astype(np.int32) // step
            first = np.maximum(middle - count // 2 - _STARTS_PER_WIDTH // 2 + 1, 0)
            starts = (first + np.arange(count, dtype=np.int32)[:, None]) * step
            single = np.array([self._gain(config, row, shift) for row in starts])
            single[starts > config.max_code] = -np.inf
            gains, chosen, runs = [np.zeros(len(first))], [starts[0]], single
            for abutting in range(1, most + 1):
                gains.append(runs.max(axis=0))
                chosen.append(starts[runs.argmax(axis=0), np.arange(len(first))])
                runs = runs[:-_STARTS_PER_WIDTH] + single[abutting * _STARTS_PER_WIDTH :]
            self._tables[key] = np.array(gains), np.array(chosen)
        return self._tables[key]

    def _allot(self, config: CoreConfig, shift: int) -> tuple[float, Windows]:
        """Each column gives its windows to those of its coordinates that gain most by one more."""
        gains, best_starts = self._table(config, shift)
        columns, rows = config.window_columns, config.windows // config.window_columns
        with np.errstate(invalid="ignore"):
            steps = np.minimum.accumulate(np.nan_to_num(np.diff(gains, axis=0), nan=-np.inf), axis=0)
        # A window that is left over moves past the last piece, or else sits above the highest code.
        starts = np.full((rows, columns), config.max_code, np.int32)
        skips, total = np.full((rows, columns), config.pieces - 1, np.int32), 0.0
        for column in range(min(config.piece_coordinates, steps.shape[1])):
            own = steps[:, column :: config.piece_coordinates]
            best = np.argsort(-own, axis=None, kind="stable")[:rows]
            best = best[own.ravel()[best] > 0]
            pieces, total = np.sort(best % own.shape[1]), total + float(own.ravel()[best].sum())
            counts = np.bincount(pieces)[pieces]
            starts[: len(pieces), column] = best_starts[counts, pieces * config.piece_coordinates + column]
            skips[: len(pieces), column] = np.diff(pieces, prepend=0)
        return total, Windows(starts.ravel(), skips.ravel(), shift)


def fine_radius(config: CoreConfig, radius: int | NDArray[np.integer], shift: int) -> NDArray[np.int64]:
    """How far apart the windows can show two points that are within `radius`."""
    slack = (shift > WINDOW_BITS) * (1 if config.geometry == "box" else config.windows)
    return (np.asarray(radius, np.int64) << WINDOW_BITS >> shift) + slack


def _shown(above_start: _Ints, shift: int) -> _Ints:
    return np.clip(above_start << WINDOW_BITS >> shift, 0, 2**WINDOW_BITS - 1)
