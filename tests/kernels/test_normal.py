import numpy as np

from simstudy.parallel.streams import SharedStream, Streams


def test_draws_equal_numpy_bit_for_bit_and_leave_the_stream_in_step():
    ours, theirs = np.random.default_rng(3), np.random.default_rng(3)
    values = SharedStream(ours, 4).standard_normal(500_000)
    assert abs(values).max() > 4  # the tail was reached
    np.testing.assert_array_equal(values, theirs.standard_normal((4, 500_000)))
    assert ours.random() == theirs.random()


def test_a_replicate_has_one_stream_whatever_its_block():
    block = Streams(7, 0, 10).standard_normal(5)
    np.testing.assert_array_equal(block[6:8], [rng.standard_normal(5) for rng in Streams(7, 6, 8)])
    assert len(np.unique(block)) == 50
