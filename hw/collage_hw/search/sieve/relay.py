"""In a sieve with no probe, the stage between the scan and the lister."""

from typing import Any

from amaranth import Module, Signal
from amaranth.lib.wiring import In, Out

from ... import interfaces
from ...lib.block import Block
from ...sizes import Sizes
from .batch import handover, is_near
from .coarse_scan import bounded_port


class Relay(Block):
    """Lets a batch close once the lister is not `busy`, since the next takes the page that it was reading."""

    def __init__(self, sizes: Sizes) -> None:
        self._sizes = sizes
        super().__init__(
            {
                "progress": In(interfaces.progress(sizes)),
                "busy": In(1),
                "bounded": In(bounded_port(sizes)),
                "screened": Out(handover(sizes)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        bounded, screened, occupied = self.bounded, self.screened, Signal()
        batch = Signal.like(screened.batch, reset_less=True)
        near = is_near(m, self._sizes, bounded.start, self.progress.committed)
        m.d.comb += screened.batch.eq(batch)
        m.d.sync += bounded.may_close.eq(~occupied & ~self.busy & near & ~bounded.close)
        with m.If(bounded.close):
            m.d.sync += [occupied.eq(1), batch.eq(bounded.batch)]
        with m.If(bounded.finished):
            m.d.sync += screened.ready.eq(1)
        with m.If(screened.taken):
            m.d.sync += [occupied.eq(0), screened.ready.eq(0)]
        return m
