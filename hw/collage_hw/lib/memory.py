"""Every memory in the gateware comes from here, so that a flow can recognise, replace or fill it."""

from collections.abc import Iterable
from typing import Any

from amaranth import Cat, Module, Shape, Value
from amaranth.lib.memory import Memory

from .pipeline import registered
from .placement import place

ZEROED = "collage_zeroed"
"""Marks a memory whose contents are given as all 0, which Amaranth does not tell from none."""


def word_address(row: Value, rows: int, word: Value, words: int) -> Value:
    """Where word `word` of row `row` lies in a memory of `rows` x `words`, with no gaps."""
    if words == 1:
        return row
    return Cat(row, word) if rows == 1 << len(row) else word * rows + row


def ram(
    shape: int | Shape, depth: int, contents: Iterable[int] = (), *, collides: bool = False, **attrs: str
) -> Memory:
    """A memory whose reader never needs the word being written, so that it maps to bare block RAM.

    Without `contents` it starts with unknown ones. If it `collides`, that reader gets the old word.
    """
    hints: dict[str, Any] = {**({} if collides else {"no_rw_check": 1}), **place("table"), **attrs}
    if (init := list(contents)) and not any(init):
        hints[ZEROED] = 1
    return Memory(shape=shape, depth=max(depth, 2), init=init, attrs=hints)


def read(m: Module, memory: Memory, address: Value, name: str, enable: Value | int = 1) -> Value:
    """The word at `address`, two cycles later. Block RAM is too slow to drive logic directly."""
    port = memory.read_port()
    m.d.comb += [port.addr.eq(address), port.en.eq(enable)]
    return registered(m, Value.cast(port.data), name)


def write(m: Module, memory: Memory, address: Value, word: Value, enable: Value) -> None:
    """Store `word`. An `enable` of several bits stores only those equal parts of it."""
    port = memory.write_port(granularity=len(word) // len(enable) if len(enable) > 1 else None)
    m.d.comb += [port.addr.eq(address), Value.cast(port.data).eq(word), port.en.eq(enable)]
