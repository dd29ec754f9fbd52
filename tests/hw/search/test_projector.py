import numpy as np
import pytest

from block_sim import log, simulate, sizes_of
from collage import Windows
from collage_hw.search.sieve.projector import Projector


def packed(values, bits):
    return sum(int(value) << bits * lane for lane, value in enumerate(values))


@pytest.mark.parametrize("shift", [4, 8, 11])
def test_it_shows_what_the_cycle_model_expects_even_if_it_is_paused(shift):
    sizes, rng = sizes_of(6, bits=11, lanes=2, sieve=True, windows=8), np.random.default_rng(shift)
    projector, points = Projector(sizes), rng.integers(3 << shift, size=(4, 6)).clip(0, 2047)
    windows = Windows(rng.integers(1 << shift, size=8), np.array([0, 1, 0, 0, 2, 1, 0, 1]), shift)
    rows, watch = log(projector.fine.place.any(), projector.fine.coordinates)

    @simulate(projector, watch)
    async def bench(pins):
        for number, (start, skip) in enumerate(zip(windows.starts, windows.skips, strict=True)):
            pins.put(projector.window, number=number, start=int(start), skip=int(skip), last_bit=shift - 1)
            await pins.wait()
            await pins.pulse(projector.window.write)
            await pins.wait()
        for number, point in enumerate(points):
            for index, piece in enumerate(point.reshape(3, 2)):
                pins.put(
                    projector.piece,
                    place=1,
                    point=number,
                    coordinates=packed(piece, 11),
                    ends_point=index == 2,
                )
                pins.put(projector, pause=number == 2)
                await pins.wait()
        pins.put(projector.piece, place=0, ends_point=0)
        await pins.wait(30)

    assert rows == [packed(row, 8) for row in windows.show(sizes.config, points).reshape(-1, 2)]
