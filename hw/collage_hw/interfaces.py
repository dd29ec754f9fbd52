"""What passes between the core's main blocks. Each signature is seen from the block that drives it."""

from amaranth.lib import data, stream
from amaranth.lib.wiring import In, Member, Out, Signature

from collage import CoreConfig
from collage.calibration import WORDS_PER_COLUMN
from collage.registers import COMMAND, COUNTER_BITS, COUNTER_MEANINGS, FLAG_FIELDS
from collage.schema import RESULT_BITS, RESULT_FIELDS

from .lib.pipeline import index_bits
from .sizes import Sizes

RESULT_LAYOUT = data.FlexibleLayout(
    RESULT_BITS, {field.name: data.Field(field.width, field.offset) for field in RESULT_FIELDS}
)
RESULTS = stream.Signature(data.StructLayout({"result": RESULT_LAYOUT, "last": 1}))
COMMANDS = stream.Signature(
    data.StructLayout({field.name: field.width for field in COMMAND.fields} | {"argument": 32})
)
EVENTS = data.StructLayout({field.name: 1 for field in FLAG_FIELDS})


def bundle(**shapes: int | range) -> Signature:
    """Signals that all go one way. One that a build omits keeps a bit, which stays 0."""
    return Signature({name: Out(shape or 1) for name, shape in shapes.items()})


def beats(config: CoreConfig) -> stream.Signature:
    fields = {"data": config.stream_bits, "keep": config.stream_bits // 8, "last": 1, "user": config.tag_bits}
    return stream.Signature(data.StructLayout(fields))


def control_members(sizes: Sizes) -> dict[str, Member]:
    """The ports of `Core` other than its streams, which it documents."""
    config = sizes.config
    settings = {
        "green": sizes.distance_bits,
        "amber": sizes.distance_bits,
        "mode": 3 if config.teaching or config.neighbours else 2,
        "box": 1,
        "last_coordinate": index_bits(config.dims),
        "scores": int(config.scores),
        "replace": int(config.replacement),
        "raw": int(config.sample_bits > 0),
        "last_rank": (sizes.ranks - 1).bit_length(),
        "floor": config.teaching * sizes.distance_bits,
        "label": config.taught_bits,
        "context": config.context_bits,
    }
    return {
        "settings": In(data.StructLayout(settings), init={"last_coordinate": config.dims - 1}),
        "hold": In(1),
        "held": Out(1),
        "empty": Out(1, init=1),
        "command": In(COMMANDS),
        "answer": Out(32),
        "clusters": Out(sizes.cluster_count),
        "concepts": Out(sizes.cluster_count),
        **({"hand": Out(sizes.cluster_bits)} if config.replacement else {}),
        "events": Out(EVENTS),
        "counters": Out(data.StructLayout(dict.fromkeys(COUNTER_MEANINGS, COUNTER_BITS))),
    }


def rules(sizes: Sizes) -> Signature:
    """The settings, as the blocks need them. They change only while the core is empty, or halted."""
    return bundle(
        green=sizes.distance_bits,  # all ones when ranking
        amber=sizes.distance_bits,  # 0 unless merging
        floor=sizes.distance_bits,
        novel_beyond=sizes.distance_bits,  # green, even when ranking
        box=1,
        learning=1,
        merging=1,
        extending=1,
        restoring=1,
        scoring=1,
        replacing=1,
        teaching=1,
        polling=1,  # every firing centre counts, not only the nearest
        ranking=1,
        last_rank=sizes.rank_bits,  # 0 unless ranking
        centres=sizes.cluster_count,  # how many to search
    )


def pieces(sizes: Sizes) -> Signature:
    """Some coordinates of a point, on their way in. The marks count only with `ends_point`."""
    return bundle(
        place=sizes.pieces_per_word,  # in the word: one-hot, and 0 when there is no piece
        coordinates=sizes.piece_coordinates * sizes.config.bits,
        word=sizes.word_index_bits,
        point=sizes.point_bits,
        ends_point=1,
        ends_packet=1,
        truncated=1,
        out_of_range=1,
        tag=sizes.config.tag_bits,
    )


def marks(sizes: Sizes) -> Signature:
    """What the intake noticed about the oldest point."""
    return bundle(truncated=1, ends_packet=1, out_of_range=1, tag=sizes.config.tag_bits)


def progress(sizes: Sizes) -> Signature:
    """`committed` numbers the oldest point with no result. While `halt` is high, searches rewind to it.

    `replaced` is high, until `halt` falls, if a centre has been overwritten. `reviewing` is high for a
    search whose `hits` count.
    """
    return bundle(committed=sizes.point_bits, advanced=1, halt=1, replaced=1, reviewing=1)


def hits(sizes: Sizes) -> Signature:
    """The centres that the oldest point meets, on the first search after a halt.

    `touches` is a strobe for one within amber, and `shrinks` for one whose radius must fall below `distance`.
    """
    cluster = sizes.cluster_bits
    return bundle(touches=1, shrinks=1, cluster=cluster, concept=cluster, distance=sizes.distance_bits)


def calibration(sizes: Sizes) -> Signature:
    """A write of one word of one column, for the front end."""
    return bundle(write=1, column=index_bits(sizes.config.dims), part=range(WORDS_PER_COLUMN), word=32)


def window_writes(sizes: Sizes) -> Signature:
    """A write of one of the sieve's windows. The rest stand from a cycle before `write` to one after."""
    config = sizes.config
    fields = {"start": config.bits, "skip": index_bits(config.pieces), "last_bit": index_bits(config.bits)}
    return bundle(write=1, number=index_bits(config.windows), **fields)
