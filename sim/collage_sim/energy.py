"""The energy proxy: the RTL's action counts times an energy per action. It stands in for gate level."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Self

from collage import CollageError, CoreConfig
from collage_hw.flow.asic.memories import suits_a_macro
from collage_hw.sizes import Sizes


@dataclass(frozen=True)
class EnergyTable:
    """Picojoules an action, each with the clock of the registers that it wakes.

    `cycle` is what runs whenever a point is inside. A memory too small for a macro costs `flip_flop_share` of
    its entry. `make energy` fits the defaults to clock-gated netlists in IHP's 130 nm SG13G2, at 1.2 V.
    """

    add_bit: float = 0.094
    total_bit: float = 0.31
    sram_read_bit: float = 0.83
    sram_write_bit: float = 0.83
    buffer_read_bit: float = 0.72
    buffer_write_bit: float = 0.72
    merge_read_bit: float = 0.73
    merge_write_bit: float = 0.73
    query_read_bit: float = 0.091
    bound_bit: float = 5.3
    flip_flop_share: float = 0.18
    cycle: float = 9.9

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value < math.inf:
                raise CollageError(f"the energy table's {name} must be a number, 0 or more, not {value!r}")

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """The defaults, with the entries of a JSON object in their place."""
        try:
            entries = json.loads(Path(path).read_bytes())
        except ValueError as error:
            raise CollageError(f"{path} is not JSON: {error}") from None
        names = [field.name for field in fields(cls)]
        if not isinstance(entries, dict):
            raise CollageError(f"{path} must hold one JSON object, with any of {', '.join(names)}")
        if unknown := entries.keys() - set(names):
            raise CollageError(f"{path}: there is no action {min(unknown)!r}: use {', '.join(names)}")
        return cls(**entries)


def energy_proxy(
    counters: Mapping[str, int], config: CoreConfig, table: EnergyTable | None = None
) -> dict[str, float]:
    """Picojoules by component, for the actions in `counters` (see `Driver.counters`)."""
    if not config.counters:
        raise CollageError("the energy proxy needs the counters, which this core omits")
    table, sizes = table or EnergyTable(), Sizes(config)

    def share(depth: int, width: int) -> float:
        return 1 if suits_a_macro(depth, width) else table.flip_flop_share

    def accesses(memory: str, bits: int) -> float:
        reads, writes = counters[f"{memory}_reads"], counters[f"{memory}_writes"]
        costs = vars(table)
        return bits * (reads * costs[f"{memory}_read_bit"] + writes * costs[f"{memory}_write_bit"])

    def words(memory: str, depth: int) -> float:
        return accesses(memory, sizes.word_bits) * share(depth * config.words, sizes.word_bits)

    def trees(operations: int, bits: int) -> float:
        """A lane has a subtraction and a node, on average a bit wider. A word's total then meets the best."""
        return operations * (
            (2 * bits + 1) * table.add_bit + sizes.distance_bits * table.total_bit / config.lanes
        )

    # Otherwise a point sits in registers, or comes straight from the point buffer.
    has_query_memories = config.words > 1 and sizes.slots > 1
    query_bits = counters["lane_operations"] * config.bits if has_query_memories else 0
    coarse_bits = sizes.sketch_word_bits
    return {
        "centre_sram": words("sram", sizes.rows),
        "distance_tree": trees(counters["lane_operations"], config.bits),
        "query_memories": query_bits * table.query_read_bit,
        "merge_file": accesses("merge", config.cluster_bits),
        "point_buffer": words("buffer", sizes.buffer_points),
        "sieve": counters["sieve_reads"]
        * coarse_bits
        * table.sram_read_bit
        * share(config.capacity, coarse_bits)
        + trees(counters["sieve_lane_operations"], config.sketch_bits)
        + counters["sieve_bounds"]
        * sizes.distance_bits
        * table.bound_bit
        * share(2 * config.capacity, sizes.distance_bits),
        "clock": counters["cycles"] * table.cycle,
    }
