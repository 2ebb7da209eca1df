import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from qeserve.runtime.bucketing import balance, bucket_by_total, bucket_rows


@given(st.lists(st.tuples(st.integers(0, 3000), st.integers(0, 90)), max_size=200))
def test_every_row_runs_once(lengths):
    buckets = list(bucket_rows(np.array(lengths, np.intp).reshape(-1, 2), "cpu"))
    assert sorted(row for bucket in buckets for row in bucket) == list(range(len(lengths)))
    assert all(len(bucket) for bucket in buckets)


def test_a_long_row_pads_no_short_one():
    lengths = np.array([(5, 6), (400, 5), (6, 5), (5, 400), (7, 7)])
    buckets = [bucket.tolist() for bucket in bucket_rows(lengths, "cpu")]
    assert [1] in buckets
    assert [3] in buckets


def test_rows_of_similar_length_share_a_bucket():
    [bucket] = bucket_rows(np.array([(5, 6), (6, 5), (7, 7)]), "cpu")
    assert sorted(bucket) == [0, 1, 2]


@given(st.lists(st.tuples(st.integers(1, 4), st.integers(1, 4)), min_size=1))
def test_openvino_gets_no_padding(lengths):
    buckets = bucket_rows(np.array(lengths), "openvino")
    assert all(len({lengths[row] for row in bucket}) == 1 for bucket in buckets)


@given(st.lists(st.tuples(st.integers(0, 90), st.integers(0, 90)), max_size=40), st.integers(2, 8))
def test_balancing_only_cuts_and_orders_buckets(lengths, threads):
    lengths = np.array(lengths, np.intp).reshape(-1, 2)
    buckets = list(bucket_by_total(lengths, 4, "cpu"))
    parts = list(balance(buckets, lengths, threads))
    assert sorted(row for part in parts for row in part) == list(range(len(lengths)))
    assert all(len(part) and any(set(part) <= set(whole) for whole in buckets) for part in parts)


def test_rows_of_one_length_are_shared_among_threads():
    parts = balance([np.arange(8)], np.full((8, 2), 20), threads=2)
    assert [len(part) for part in parts] == [4, 4]


@given(st.lists(st.tuples(st.integers(1, 9), st.integers(1, 90)), min_size=1), st.integers(2, 8))
def test_balanced_threads_finish_within_a_row_of_their_share(shapes, threads):
    counts, widths = np.array(shapes).T
    lengths = widths.repeat(counts)[:, None]
    buckets = np.split(np.arange(len(lengths)), counts.cumsum()[:-1])
    loads = np.zeros(threads)
    for part in balance(buckets, lengths, threads):
        loads[loads.argmin()] += lengths[part].sum()
    assert loads.max() <= loads.mean() + widths.max()
