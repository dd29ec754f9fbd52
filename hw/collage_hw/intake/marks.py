"""What the intake noticed about each point, kept until the point has its result."""

from typing import Any

from amaranth import Cat, Module
from amaranth.lib.wiring import In, Out

from .. import interfaces
from ..lib.block import Block
from ..lib.memory import ram, read, write
from ..sizes import Sizes


class Marks(Block):
    """`marks` are those of `point`, two cycles later."""

    def __init__(self, sizes: Sizes) -> None:
        self._sizes = sizes
        super().__init__(
            {
                "piece": In(interfaces.pieces(sizes)),
                "point": In(sizes.point_bits),
                "marks": Out(interfaces.marks(sizes)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        sizes = self._sizes
        names = [
            "truncated",
            "ends_packet",
            *["out_of_range"] * sizes.may_exceed,
            *["tag"] * sizes.qualifier_stages,
        ]
        given, found = (Cat(getattr(port, name) for name in names) for port in (self.piece, self.marks))
        # The smallest devices have no block RAM to spare, and a large core no time for a deep multiplexer.
        style = "block" if sizes.address_stages or sizes.buffer_points > 32 else "logic"
        m.submodules.marks = marks = ram(len(given), sizes.buffer_points, ram_style=style)
        write(m, marks, self.piece.point, given, self.piece.ends_point)
        m.d.comb += found.eq(read(m, marks, self.point, "mark"))
        return m
