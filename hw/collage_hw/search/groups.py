"""Many slots span the die, so each group of them has its own copy of what all must hear."""

from amaranth import Module, Value

from ..lib.pipeline import copies, registered
from ..sizes import Sizes


def group_of(sizes: Sizes, slot: int) -> int:
    return slot * sizes.slot_groups // sizes.slots


def heard(m: Module, sizes: Sizes, value: Value, name: str) -> list[Value]:
    """`value` for each slot, a cycle later."""
    made = copies(m, value, sizes.slot_groups, name) or [registered(m, value, name)]
    return [made[group_of(sizes, slot)] for slot in range(sizes.slots)]
