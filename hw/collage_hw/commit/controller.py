"""Commits verdicts in order, and does the rare work that changes the table."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data
from amaranth.lib.wiring import In, Out

from collage import Outcome

from .. import interfaces
from ..lib.block import Block
from ..lib.one_hot import OneHot
from ..lib.pipeline import below, data_register, gated, registered
from ..search.engine import store_port, verdict_layout, verdicts
from ..sizes import Sizes
from ..table.cluster_table import short_of, table_port
from .replacer import Replacer
from .reporter import report_port


def _flags(*names: str) -> data.StructLayout:
    return data.StructLayout(dict.fromkeys(names, 1))


class Controller(Block):
    """Decides a plain point in two cycles, while the search for later points goes on.

    Those searches assume that the table will not change. So before a change the controller halts them, and
    afterwards they start again, unless the change is a founding and the core founds live. A point that must
    change many rows, to merge concepts or to shrink radii, is reviewed: it is searched once more, and the
    table acts on each centre that it meets.

    `marks` are those of `marked_point`, two cycles later.
    """

    def __init__(self, sizes: Sizes) -> None:
        self._sizes = sizes
        super().__init__(
            {
                "rules": In(interfaces.rules(sizes)),
                "last_word": In(sizes.word_index_bits),
                "verdicts": In(verdicts(sizes)),
                "marked_point": Out(sizes.point_bits),
                "marks": In(interfaces.marks(sizes)),
                "progress": Out(interfaces.progress(sizes)),
                "store": Out(store_port(sizes)),
                "granted": In(1),
                "table": Out(table_port(sizes)),
                "report": Out(report_port(sizes)),
                "events": Out(interfaces.EVENTS),
                "resting": Out(1),
            }
        )
        self._do: Any = Signal.like(self.table.request.do, name="do")
        self._write: Any = Signal.like(self.table.request.write, name="write")
        # The point in hand.
        self._verdict: Any = Signal(verdict_layout(sizes), name="verdict", reset_less=True)
        self._match = self._verdict.nearest[0]  # it becomes the point's own cluster, even if that is new
        self._marks: Any = Signal(
            _flags("truncated", "out_of_range", "ends_packet"), name="mark", reset_less=True
        )
        self._label = data_register(max(sizes.config.taught_bits, 1), "taught_label")
        self._context = data_register(max(sizes.config.context_bits, 1), "context")
        self._must: Any = Signal(_flags("found", "hunt", "extend", "review"), name="must", reset_less=True)
        self._did: Any = Signal(_flags("merge", "conflict", "replace"), name="did", reset_less=True)
        self._outcome = data_register(2, "outcome")
        self._rank = data_register(sizes.rank_bits, "rank")

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        progress, table, did = self.progress, self.table, self._did
        strobes = (
            self._do,
            self._write,
            self.verdicts.ready,
            self.report.valid,
            progress.advanced,
            self.events,
        )
        m.d.sync += [strobe.eq(0) for strobe in strobes]
        m.d.sync += [did.merge.eq(did.merge | table.merged), did.conflict.eq(did.conflict | table.conflict)]
        m.d.sync += self.events.conflict.eq(table.conflict)
        self._fill_request(m)
        self._fill_report(m)

        with OneHot(m, "TAKE") as fsm:
            self._take(m, fsm)
            self._decide(m, fsm)
            self._found(m, fsm, self._hunt(m, fsm) if self._sizes.config.replacement else table.clusters)
            self._review(m, fsm)
            with fsm.state("REPORT"):
                self._report(m, fsm)
            if not self._sizes.config.overlap:
                with fsm.state("HOLD"), m.If(self.report.room):
                    self._move_on(m, fsm)
            if self._sizes.ranks > 1:
                with fsm.state("NEXT_RANK"), m.If(self._has_room):
                    nearest = self._verdict.nearest
                    m.d.sync += [self._rank.eq(self._rank + 1), nearest.eq(nearest[1:].as_value())]
                    fsm.go("DECIDE")
            fsm.pause("REWIND", 3, then="RESUME")
            with fsm.state("RESUME"):
                m.d.sync += [progress.halt.eq(0), progress.replaced.eq(0)]
                fsm.go("TAKE")
        return m

    def _take(self, m: Module, fsm: OneHot) -> None:
        config, rules, queue, marks, must = (
            self._sizes.config,
            self.rules,
            self.verdicts,
            self.marks,
            self._must,
        )
        verdict, match = queue.payload, queue.payload.nearest[0]
        label = gated(marks.tag[: config.taught_bits], rules.teaching)
        # Without radii, no centre can be within amber if the nearest firing one is not.
        beyond_amber = below(rules.amber, match.distance) if config.teaching else ~verdict.in_amber
        extends = match.found & rules.extending & beyond_amber
        wants_row = rules.learning & (~match.found | extends)
        room = registered(m, self.table.clusters != config.capacity, "room")
        point, following = Signal(len(self.marked_point)), Signal(len(self.marked_point), init=1)
        m.d.comb += self.marked_point.eq(point)

        with fsm.state("TAKE"):
            m.d.comb += self.resting.eq(self.report.idle)
            m.d.sync += [self._verdict.eq(verdict), self._did.eq(0), self._rank.eq(0)]
            m.d.sync += [self._marks[name].eq(getattr(marks, name)) for name in self._marks.shape().members]
            m.d.sync += [self._label.eq(label), self._context.eq(marks.tag[config.taught_bits :])]
            m.d.sync += [
                must.found.eq(wants_row & room),
                must.hunt.eq(wants_row & rules.replacing),
                must.extend.eq(extends),
                must.review.eq((verdict.spans & rules.merging) | verdict.shrinks.any()),
            ]
            if config.founds_live:
                with m.If(queue.valid & verdict.stale):
                    m.d.sync += self.progress.halt.eq(1)
                    fsm.go("REWIND")
            with m.If(queue.valid & self._has_room & ~verdict.stale.any()):
                m.d.comb += self.marked_point.eq(following)
                m.d.sync += [queue.ready.eq(1), point.eq(following), following.eq(following + 1)]
                fsm.go("DECIDE")

    def _decide(self, m: Module, fsm: OneHot) -> None:
        config, must, match = self._sizes.config, self._must, self._match
        # A counterexample only shrinks.
        may_found = ~self.rules.teaching | self._label.any() if config.teaching else Const(1)
        with fsm.state("DECIDE"):
            m.d.sync += self._outcome.eq(Mux(match.found, Outcome.JOINED, Outcome.OUTSIDE))
            with m.If(self._marks.truncated):
                m.d.sync += [self._outcome.eq(Outcome.TRUNCATED), self.events.framing.eq(1)]
                self._report(m, fsm)
            with m.Elif(self._marks.out_of_range):
                m.d.sync += [self._outcome.eq(Outcome.OUTSIDE), self.events.out_of_range.eq(1)]
                self._report(m, fsm)
            with m.Elif(must.found & may_found):
                if not config.founds_live:
                    m.d.sync += self.progress.halt.eq(1)
                self._go_found(m, fsm, asks=config.founds_live or config.sieve)
            if config.replacement:
                with m.Elif(must.hunt):
                    m.d.sync += [self.progress.halt.eq(1), must.hunt.eq(0)]
                    fsm.go("STILL")
            with m.Else():
                m.d.sync += self.events.full.eq(~match.found & self.rules.learning & may_found)
                with m.If(must.review):
                    fsm.go("REVIEW")
                with m.Else():
                    self._report(m, fsm)

    def _report(self, m: Module, fsm: OneHot) -> None:
        progress = self.progress
        m.d.sync += self.report.valid.eq(1)
        with m.If(self._is_last_rank):
            m.d.sync += [progress.committed.eq(progress.committed + 1), progress.advanced.eq(1)]
        if self._sizes.config.overlap:
            self._move_on(m, fsm)
        else:
            fsm.go("HOLD")

    def _move_on(self, m: Module, fsm: OneHot) -> None:
        with m.If(self._is_last_rank):
            with m.If(self.progress.halt):
                fsm.go("REWIND")
            with m.Else():
                fsm.go("TAKE")
        if self._sizes.ranks > 1:
            with m.Else():
                fsm.go("NEXT_RANK")

    @property
    def _has_room(self) -> Value:
        return self.report.room if self._sizes.config.overlap else Const(1)

    @property
    def _is_last_rank(self) -> Value:
        return self._rank == self.rules.last_rank if self._sizes.ranks > 1 else Const(1)

    def _hunt(self, m: Module, fsm: OneHot) -> Value:
        """Gives the row that a founder takes."""
        m.submodules.replacer = replacer = Replacer(self._sizes)
        m.d.comb += [
            getattr(replacer.table, name).eq(getattr(self.table, name))
            for name in ("stored", "hand", "sweeping")
        ]
        with m.If(replacer.busy):
            m.d.comb += self.table.request.eq(replacer.table.request)
        fsm.pause("STILL", 1, then="HUNT")  # for the search to let go of the merge file
        with fsm.state("HUNT"):
            m.d.comb += replacer.start.eq(1)
            fsm.go("HUNTING")
        with fsm.state("HUNTING"):
            with m.If(~replacer.busy & replacer.found):
                m.d.sync += [self._did.replace.eq(1), self.progress.replaced.eq(1)]
                self._go_found(m, fsm, asks=self._sizes.config.sieve)
            with m.Elif(~replacer.busy):
                fsm.go("DECIDE")
        return Mux(self._did.replace, replacer.victim, self.table.clusters)

    def _go_found(self, m: Module, fsm: OneHot, *, asks: bool) -> None:
        if asks:
            m.d.sync += self.store.wanted.eq(1)
        fsm.go("ASK" if asks else "FOUND")

    def _found(self, m: Module, fsm: OneHot, row: Value) -> None:
        verdict, match, must, did, store = self._verdict, self._match, self._must, self._did, self.store
        word, write = data_register(len(store.word), "copy_word"), self._write
        m.d.comb += [store.cluster.eq(match.cluster), store.word.eq(word)]
        touches = verdict.in_amber & self.rules.merging
        links = registered(m, match.found | touches, "links")
        if self._sizes.config.founds_live or self._sizes.config.sieve:
            with fsm.state("ASK"), m.If(self.granted):
                fsm.go("FOUND")
        with fsm.state("FOUND"):
            m.d.sync += [match.cluster.eq(row), match.concept.eq(row), self._outcome.eq(Outcome.FOUNDED)]
            # The new row keeps no old label, whichever concept it goes on to join.
            m.d.sync += [
                write.labels.eq(1),
                write.radii.eq(1),
                write.contexts.eq(1),
                store.copy.eq(1),
                word.eq(0),
            ]
            # Only a new last row that links one concept can join it with no sweep.
            m.d.sync += must.review.eq(must.review | (links & did.replace) | (must.extend & touches))
            with m.If(~verdict.in_amber):
                m.d.sync += verdict.amber_concept.eq(match.concept)
            fsm.go("COPY")
        with fsm.state("COPY"):
            m.d.sync += word.eq(word + 1)
            with m.If(self._sizes.is_last_word(word, self.last_word)):
                m.d.sync += [store.copy.eq(0), store.wanted.eq(0), write.concepts.eq(1)]
                with m.If(links & ~must.review):
                    m.d.sync += [match.concept.eq(verdict.amber_concept), did.merge.eq(1)]
                with m.Else():
                    m.d.sync += self._do.add_concept.eq(~did.replace)
                fsm.go("LAND")
        fsm.pause("LAND", self._sizes.store_latency - 1, then="ADD")
        with fsm.state("ADD"):
            m.d.sync += self._do.add_cluster.eq(~did.replace)
            fsm.go("SPREAD")
        with fsm.state("SPREAD"):  # the search and `room` must know of the new row before the next point
            with m.If(must.review):  # the point will meet its own centre, and so mark its own concept
                fsm.go("REVIEW")
            with m.Else():
                fsm.go("ADDED")
        fsm.pause("ADDED", 1, then="REPORT")

    def _review(self, m: Module, fsm: OneHot) -> None:
        config, match, do, table, progress = (
            self._sizes.config,
            self._match,
            self._do,
            self.table,
            self.progress,
        )
        with fsm.state("REVIEW"):
            m.d.sync += [progress.halt.eq(1), progress.reviewing.eq(1)]
            fsm.go("FLUSH")
        fsm.pause("FLUSH", 3, then="SEARCH_AGAIN")
        with fsm.state("SEARCH_AGAIN"):
            m.d.sync += [progress.halt.eq(0), progress.replaced.eq(0)]
            fsm.go("SEARCHING")
        with fsm.state("SEARCHING"):
            m.d.sync += do.review.eq(1)
            with m.If(self.verdicts.valid):
                m.d.sync += [progress.halt.eq(1), progress.reviewing.eq(0)]
                fsm.go("REVIEWED")
        may_link = config.replacement or config.teaching
        fsm.pause("REVIEWED", 2, then="LINK" if may_link else "UNITE")

        def fetch_concept(state: str, then: str, *, mark: Value | int = 0) -> None:
            with fsm.state(state):
                m.d.sync += do.read_concept.eq(1)
                fsm.go(f"{state}_WAIT")
            fsm.pause(f"{state}_WAIT", 2, then=f"{state}_TAKE")
            with fsm.state(f"{state}_TAKE"):
                m.d.sync += [match.concept.eq(table.stored.concepts), do.mark.eq(mark)]
                fsm.go(then)

        if may_link:  # an extended concept is beyond amber, so the review has not marked it
            other = data_register(len(match.cluster), "other_cluster")
            with m.If(fsm.flag("DECIDE")):
                m.d.sync += other.eq(match.cluster)
            for state, then in (("LINK", "FETCH_NEAREST"), ("LINKED", "MARKING")):
                with fsm.state(state):
                    m.d.sync += Cat(other, match.cluster).eq(Cat(match.cluster, other))
                    fsm.go(then)
            fetch_concept(
                "FETCH_NEAREST", "LINKED", mark=self._must.extend & (self._outcome == Outcome.FOUNDED)
            )
            fsm.pause("MARKING", 1, then="UNITE")
        with fsm.state("UNITE"):
            m.d.sync += do.unite.eq(self.rules.merging)
            fsm.go("BEGIN_SWEEP")
        fsm.pause("BEGIN_SWEEP", 1, then="SWEEP")
        with fsm.state("SWEEP"), m.If(~table.sweeping):
            fsm.go("FETCH_OWN")
        fetch_concept("FETCH_OWN", "REPORT")

    def _fill_request(self, m: Module) -> None:
        request, rules, rival = self.table.request, self.rules, self._verdict.rival
        m.d.comb += [
            request.do.eq(self._do),
            request.write.eq(self._write),
            request.cluster.eq(self._match.cluster),
            request.values.concepts.eq(self._match.concept),
            request.values.labels.eq(self._label),
            request.values.contexts.eq(self._context),
        ]
        if self._sizes.config.teaching:
            short = registered(m, short_of(rival.distance, rules.floor), "short_of_rival")
            radius = Mux(rival.found & below(short, rules.green), short, rules.green)
            m.d.comb += request.values.radii.eq(registered(m, Mux(rules.teaching, radius, -1), "radius"))

    def _fill_report(self, m: Module) -> None:
        config, verdict, match, marks = self._sizes.config, self._verdict, self._match, self._marks
        rules, result, joined = self.rules, self.report.result, self._outcome == Outcome.JOINED
        score: Value = Const(0)
        if config.scores:
            score = Mux(
                marks.out_of_range, config.max_radius, gated(verdict.score.distance, verdict.score.found)
            )
            score = Mux(rules.scoring & ~marks.truncated, score, 0)
        m.d.comb += [
            result.last.eq(marks.ends_packet & self._is_last_rank),
            result.outcome.eq(self._outcome),
            result.cluster.eq(match.cluster),
            result.concept.eq(match.concept),
            result.distance.eq(Mux(joined, match.distance, score)),
            result.out_of_range.eq(marks.out_of_range & ~marks.truncated),
            result.merged.eq(self._did.merge),
            result.conflict.eq(self._did.conflict),
            result.replaced.eq(self._did.replace),
            result.uncertain.eq(verdict.uncertain & joined & rules.polling & ~rules.teaching),
            result.rank.eq(self._rank),
        ]
        if config.alarm:
            novel = self._outcome.matches(Outcome.FOUNDED.value, Outcome.OUTSIDE.value)
            if config.neighbours:
                novel = (self._rank == 0) & (novel | (joined & below(rules.novel_beyond, match.distance)))
            m.d.sync += self.events.novel.eq(self.report.valid & novel & ~rules.restoring)
