"""A batch on its way through the sieve."""

from amaranth import Const, Module, Value
from amaranth.lib import data
from amaranth.lib.wiring import In, Out, Signature

from ...lib.pipeline import below, index_bits, registered
from ...sizes import Sizes


def batch_layout(sizes: Sizes) -> data.StructLayout:
    """The last slot that it fills, how many centres it has met, and which page of the slots it has."""
    return data.StructLayout(
        {"last_slot": index_bits(sizes.config.batch), "centres": sizes.cluster_count, "page": 1}
    )


def handover(sizes: Sizes) -> Signature:
    """A stage keeps `batch` while `ready` is high, until the next one pulses `taken`."""
    return Signature({"ready": Out(1), "batch": Out(batch_layout(sizes)), "taken": In(1)})


def is_near(m: Module, sizes: Sizes, start: Value, committed: Value) -> Value:
    """Whether a batch may close. Points in flight meet new centres unsieved, so a lead makes work."""
    lead = registered(m, (start - committed)[: len(start)], "lead")
    return registered(m, below(lead, Const(sizes.config.batch * (3 if sizes.config.probes else 2))), "near")
