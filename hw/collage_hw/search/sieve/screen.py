"""One point's memory of its bounds."""

from typing import Any

from amaranth import Const, Module
from amaranth.lib.wiring import In, Out, Signature

from ...lib.block import Block
from ...lib.memory import ram, read, write
from ...lib.pipeline import below, data_register, registered
from ...lib.placement import place
from ...sizes import Sizes
from .bound import key_shape
from .survivors import finding_port


def key_port(sizes: Sizes) -> Signature:
    """A row is a centre's number, then the page."""
    return Signature({"store": Out(1), "row": Out(sizes.cluster_bits + 1), "key": Out(key_shape(sizes))})


def threshold_port(sizes: Sizes) -> Signature:
    """With `widen`, `set` takes `key` only if it is higher."""
    return Signature({"set": Out(1), "widen": Out(1), "key": Out(key_shape(sizes))})


def screening_port(sizes: Sizes) -> Signature:
    return Signature(
        {
            "begin": Out(1),  # no later than the first `fetch`
            "fetch": Out(1),
            "fetch_row": Out(sizes.cluster_bits + 1),
            "test": Out(1),  # `fetch`, two cycles later
            "tested_row": Out(sizes.cluster_bits + 1),  # `fetch_row`, four cycles later
        }
    )


class Screen(Block):
    """Stores one point's keys, and finds the centres whose keys pass its threshold.

    It has two pages, so that one batch is bounded while the one before is screened.
    """

    def __init__(self, sizes: Sizes, slot: int) -> None:
        self._sizes, self._slot = sizes, slot
        super().__init__(
            {
                "keys": In(key_port(sizes)),
                "threshold": In(threshold_port(sizes)),
                "screening": In(screening_port(sizes)),
                "listed": In(1),  # the lister has taken the batch
                "findings": Out(finding_port(sizes)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        shape, screening, findings = key_shape(self._sizes), self.screening, self.findings
        m.submodules.keys = keys = ram(shape, 2 << self._sizes.cluster_bits, **place("slot", self._slot))
        write(m, keys, self.keys.row, self.keys.key, self.keys.store)

        next_threshold, threshold = data_register(shape, "next_threshold"), data_register(shape, "limit")
        stored = read(m, keys, screening.fetch_row, "stored", screening.fetch)
        narrower = (
            self.threshold.widen & below(self.threshold.key, next_threshold)
            if self._sizes.ranks > 1
            else Const(0)
        )
        with m.If(self.threshold.set & ~narrower):
            m.d.sync += next_threshold.eq(self.threshold.key)
        with m.If(screening.begin):
            m.d.sync += threshold.eq(next_threshold)
        m.d.comb += [
            findings.begin.eq(screening.begin),
            findings.passes.eq(registered(m, screening.test & ~below(threshold, stored), "passes")),
            findings.row.eq(screening.tested_row),
            findings.seal.eq(self.listed),
        ]
        return m
