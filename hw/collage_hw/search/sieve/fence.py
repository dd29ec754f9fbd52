"""The sieve for box distances, which needs no adders in its slots: a point is inside a centre's box, or not.

Each lane of the bus has two halves: the box's lowest sketch, and its highest inverted. A point is outside if
either is above the same half of its own lane, which is its sketch and that inverted.
"""

from functools import reduce
from operator import or_
from typing import Any

from amaranth import Cat, Const, Module, Value
from amaranth.lib.wiring import Out

from ...lib.adder_tree import chains, tree_levels
from ...lib.block import Block
from ...lib.pipeline import data_register, fanned_out, gated, registered, split, wire
from ...lib.placement import place
from ...sizes import Sizes
from .slot import exceeds, held_point, lowest_bits, meets, slot_members

_CHAINS_PER_COPY = 4


def as_point(sizes: Sizes, sketch: Value) -> Value:
    width = sizes.config.sketch_bits
    return Cat(Cat(lane, Const(0, width)) for lane in split(sketch, width))


def as_box(m: Module, sizes: Sizes, sketch: Value, reach: Value) -> Value:
    """A cycle later, the box that holds the sketch of everything within `reach`, which must stand still."""
    width, lost = sizes.config.sketch_bits, sizes.config.fine_bits - sizes.config.sketch_bits
    rounded = registered(m, (reach + 2**lost - 1)[lost:], "rounded_reach")
    steps = rounded[:width] | rounded[width:].any().replicate(width)
    sides = [side for lane in split(sketch, width) for side in (lane, ~lane)]
    groups = chains(len(sides), width + 1, 3 * (width + 1))
    copies = fanned_out(m, registered(m, steps, "steps"), -(-len(groups) // _CHAINS_PER_COPY), "steps")
    edges = []
    for number, chain in enumerate(groups):
        # The bit above each side takes its borrow, and stays set if there is none.
        minuend = Cat(Cat(sides[side], Const(1)) for side in chain)
        subtrahend = Cat(Cat(copies[number // _CHAINS_PER_COPY], Const(0)) for _ in chain)
        differences = registered(m, (minuend - subtrahend)[: len(minuend)], f"edges_{number}")
        edges += [gated(edge[:-1], edge[-1]) for edge in split(differences, width + 1)]
    return Cat(edges)


class Fence(Block):
    """A centre `passes`, a cycle after `compare`, if its box holds the point."""

    def __init__(self, sizes: Sizes) -> None:
        self._sizes = sizes
        super().__init__(slot_members(sizes, 2 * sizes.sketch_word_bits) | {"passes": Out(1)})

    @staticmethod
    def latency(sizes: Sizes) -> int:
        return 1 + (tree_levels(2 * sizes.config.sieve_lanes) + 1) // 2

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        sizes, size, stride = self._sizes, len(self.word), self._sizes.config.sketch_bits
        halves = Const(lowest_bits(size, 2 * stride).value * (2**stride - 1), size)
        sketch = held_point(m, wire(m, self.word & halves, "offered"), self.load)
        point = wire(m, sketch | (sketch ^ halves).shift_left(stride)[:size], "sides")
        outside: Value = data_register(size, "outside")
        outside.attrs.update(place("area"))
        m.d.sync += outside.eq(exceeds(m, self.word, point, stride, if_equal_above=self.word & ~point))
        for level in range(self.latency(sizes) - 1):
            either = reduce(or_, (outside.shift_right(side * stride) for side in range(4)))
            stride *= 4
            outside = registered(m, either & lowest_bits(size, stride), f"any_outside_{level}")
        met = registered(m, meets(m, sizes, self.context, self.load_late), "still_met")
        m.d.comb += self.passes.eq(registered(m, self.compare & met & ~outside[0], "inside"))
        return m
