"""One point's list of the centres that the sieve could not rule out."""

from typing import Any

from amaranth import Cat, Const, Module, signed
from amaranth.lib.wiring import In, Out, Signature

from ...lib.block import Block
from ...lib.memory import ram, read, write
from ...lib.pipeline import data_register, gated, index_bits, registered
from ...lib.placement import place
from ...sizes import Sizes


def finding_port(sizes: Sizes) -> Signature:
    return Signature(
        {
            "begin": Out(1),  # a new list
            "passes": Out(1),
            "row": Out(sizes.cluster_bits + 1),  # a cycle later: the centre that passed, then the page
            "seal": Out(1),  # the list is whole, and the one before has been read out
        }
    )


def listing_port(sizes: Sizes) -> Signature:
    """An `entry` is a centre, then is-centre and is-end, and otherwise 0. A full list ends with both."""
    return Signature(
        {
            "page": Out(1),
            "take_turn": Out(1),  # at least a cycle after `seal`
            "drop_turn": Out(1),  # stands in for the reset
            "may_list": Out(1),
            "pass_turn": In(1),
            "entry": In(sizes.cluster_bits + 2),
        }
    )


class Survivors(Block):
    """It has two pages, so that one list is made while the one before is read out."""

    def __init__(self, sizes: Sizes, slot: int) -> None:
        self._sizes, self._slot = sizes, slot
        super().__init__({"findings": In(finding_port(sizes)), "listing": In(listing_port(sizes))})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        config, findings, port = self._sizes.config, self.findings, self.listing
        bits, may_fill = index_bits(config.longest_list), config.capacity > config.longest_list
        m.submodules.centres = centres = ram(config.cluster_bits, 2 << bits, **place("slot", self._slot))

        top = data_register(signed(bits + 1), "top", init=-1)  # the last survivor's place, or -1
        full, was_full = data_register(1, "full"), data_register(1, "was_full")
        passes = findings.passes & ~full
        write(
            m, centres, Cat(top[:bits], findings.row[-1]), findings.row[:-1], registered(m, passes, "passed")
        )
        with m.If(passes):
            m.d.sync += [top.eq(top + 1), full.eq(top == config.longest_list - 2 if may_fill else Const(0))]
        with m.If(findings.begin):
            m.d.sync += [top.eq(-1), full.eq(0)]

        last, position = data_register(bits, "last"), data_register(bits, "position")
        listing, finished = data_register(1, "listing"), data_register(1, "finished")
        lists, ends = data_register(2, "lists"), data_register(2, "ends")
        steps = listing & port.may_list
        m.d.comb += port.pass_turn.eq(steps & finished)
        m.d.sync += [lists.eq(Cat(steps & (~finished | was_full), lists)), ends.eq(Cat(port.pass_turn, ends))]
        m.d.sync += listing.eq(~port.drop_turn & (port.take_turn | (listing & ~port.pass_turn)))
        with m.If(steps):
            m.d.sync += [position.eq(position + 1), finished.eq(position == last)]
        with m.If(findings.seal):
            m.d.sync += [last.eq(top), position.eq(0), finished.eq(top[-1]), was_full.eq(full)]
        centre = read(m, centres, Cat(position, port.page), "survivor", listing)
        m.d.comb += port.entry.eq(Cat(gated(centre, lists[1]), lists[1], ends[1]))
        return m
