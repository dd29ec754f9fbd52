"""The widths, depths and latencies that follow from a build."""

from amaranth import Const, Value

from collage import CoreConfig

from .lib.pipeline import index_bits


class Sizes:
    def __init__(self, config: CoreConfig) -> None:
        self.config = config
        self.word_bits = config.lanes * config.bits
        self.distance_bits = config.max_distance.bit_length()
        self.cluster_bits = config.cluster_bits
        self.cluster_count = range(config.capacity + 1)
        self.word_index_bits = index_bits(config.words)
        self.one_piece, self.piece_coordinates = config.one_piece, config.piece_coordinates
        self.pieces_per_word = config.lanes // self.piece_coordinates
        self.buffer_points = config.buffer_points
        self.point_bits = index_bits(self.buffer_points)
        self.sketch_word_bits = config.sieve_lanes * config.sketch_bits
        self.slots = 1 if config.sieve else config.batch
        self.slot_groups = config.slot_groups
        self.exits_early = config.exits_early
        self.bank_bits = config.banks.bit_length() - 1
        self.rows = -(-config.capacity // config.banks)  # of centres, one in each bank
        self.back_to_back = (
            config.words == 1 or self.exits_early or config.variable_length
        )  # centres finish so
        self.ranks = max(config.neighbours, 1)  # how many nearest centres a verdict holds
        self.rank_bits = index_bits(self.ranks)
        # Contexts and taught radii take a stage of their own, before the trackers.
        self.qualifier_stages = int(config.tag_bits > 0)
        self.may_exceed = bool(config.bits % 8 or config.sample_bits)
        self.address_stages = config.address_stages
        self.is_wide = self.address_stages > 0
        self.read_latency = self.address_stages + 2
        self.store_latency = self.read_latency + (config.banks > 1)  # from a copy to its word being stored

    def is_last_word(self, word: Value | int, last_word: Value) -> Value:
        return Const(1) if self.config.words == 1 else last_word == word
