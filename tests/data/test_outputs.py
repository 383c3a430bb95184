"""The cache of what a frozen network made of each image."""

import numpy as np
import pytest

from uda_cli.data import cache
from uda_cli.data.outputs import OutputCache


def name(number):
    return number.to_bytes(16)


def add(known, numbers, fail_at=None):
    def compute(places):
        for place in places:
            if place == fail_at:
                raise KeyboardInterrupt
            yield np.full((1, 2, 3), numbers[place])

    known.add([name(number) for number in numbers], compute)


def reopened(network=b"net"):
    return OutputCache([network], (2, 3))


def test_any_set_of_images_finds_what_other_sets_stored():
    add(reopened(), [5, 1])
    add(reopened(), [256, 3])
    outputs = reopened().outputs([name(number) for number in (3, 5, 256)])
    assert outputs[np.array([2, 0, 1])][:, 1, 2].tolist() == [256, 3, 5]
    assert name(4) not in reopened() and name(5) not in reopened(b"another net")


def test_an_interrupted_run_keeps_its_finished_shards():
    with pytest.raises(KeyboardInterrupt):
        add(reopened(), range(600), fail_at=550)
    assert name(511) in reopened() and name(512) not in reopened()


@pytest.mark.parametrize("size", [0, 28, 40])
def test_a_shard_that_was_cut_short_is_computed_again(size):
    add(reopened(), [1, 2])
    (shard,) = cache.files()
    shard.write_bytes(shard.read_bytes()[:size])
    assert name(1) not in reopened()
    add(reopened(), [1, 2])
    assert reopened().outputs([name(2)])[np.array([0])].mean() == 2
