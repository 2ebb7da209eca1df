import asyncio
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from qeserve.options import Options
from qeserve.runtime.batcher import Batcher, Job
from qeserve.runtime.throughput import Throughput
from toy import POISON


@pytest.fixture(scope="module")
def throughput(toy_scorer):
    def count_pieces(pairs):
        return sum(side.edges[-1] for side in toy_scorer.tokenizer(pairs))

    return Throughput(toy_scorer.score, count_pieces)


@pytest.fixture(scope="module")
def score_jobs(toy_scorer, throughput):
    """Submits jobs all at once. Gives each one's results or error, and the batches that ran."""

    async def run(jobs, token_budget):
        batches, delivered = [], [[] for _ in jobs]

        def score_batch(pairs, options):
            batches.append(pairs)
            return toy_scorer.score_batch(pairs, options)

        batcher, futures = Batcher(score_batch, throughput, token_budget, 1, lambda _: None), []
        for (pairs, options), results in zip(jobs, delivered, strict=True):
            job = Job(pairs, options, results.extend, throughput.cumulative_tokens(pairs))
            batcher.submit(job)
            futures.append(job.done)
        errors = await asyncio.gather(*futures, return_exceptions=True)
        assert (batcher.queued_pairs, batcher.unfinished_jobs, batcher.queued_seconds()) == (
            0,
            0,
            0,
        )
        return [error or results for error, results in zip(errors, delivered, strict=True)], batches

    return lambda *jobs, token_budget=4096: asyncio.run(run(jobs, token_budget))


def job(*sources):
    return [(source, "haus") for source in sources], [Options()] * len(sources)


def test_an_error_in_a_shared_batch_fails_only_its_own_job(score_jobs, toy_scorer):
    (good, failed, bad), batches = score_jobs(job("good"), job(POISON), job("bad"))
    assert len(batches[0]) == 3
    assert isinstance(failed, Exception)
    assert good + bad == toy_scorer.score([("good", "haus"), ("bad", "haus")])


def test_each_pair_keeps_its_options_across_batches(score_jobs):
    options = [Options(threshold=n % 3 // 2) for n in range(90)]
    [results], batches = score_jobs(([("good", "haus")] * 90, options), token_budget=64)
    assert len(batches) > 3
    assert [result.accepted for result in results] == [True, True, False] * 30


def test_a_small_job_does_not_wait_for_a_huge_one(score_jobs):
    _, batches = score_jobs(job(*["good"] * 2000), job("bad"), token_budget=512)
    assert len(batches) > 10
    assert ("bad", "haus") in batches[0]


def test_callers_that_start_apart_come_to_share_their_batches(toy_scorer, throughput):
    sizes = []

    def score_batch(pairs, options):
        sizes.append(len(pairs))
        return toy_scorer.score_batch(pairs, options)

    async def call_in_turn(batcher, delay):
        for _ in range(delay):
            await asyncio.sleep(0)
        for _ in range(5):
            # A digit keeps the batch off the event loop.
            batcher.submit(own := Job(*job("good 1"), list, [0, 5]))
            await own.done
            await asyncio.sleep(0)  # as a server reads the next request

    async def run():
        batcher = Batcher(score_batch, throughput, 4096, 1, lambda _: None)
        await asyncio.gather(*(call_in_turn(batcher, delay) for delay in (0, 0, 2, 2)))

    asyncio.run(run())
    assert sizes == [2, 4, 4, 4, 4, 2]


@given(st.lists(st.lists(st.integers(0, 200), min_size=1, max_size=6), min_size=1, max_size=4))
def test_every_job_gets_its_own_results_in_order(score_jobs, lengths):
    jobs = [job(*("good " * length for length in row)) for row in lengths]
    results, _ = score_jobs(*jobs, token_budget=256)
    assert [[len(result.source.tokens) for result in row] for row in results] == lengths


@pytest.mark.parametrize("text", ["the good house ", "?!", "房子很好"])
def test_a_large_job_is_measured_in_the_models_pieces(throughput, toy_scorer, monkeypatch, text):
    monkeypatch.setattr(throughput, "seconds_per_token", 1e-3)
    pairs = [(text * (40 + n % 50), text * 60) for n in range(200)]
    pieces = sum(side.edges[-1] for side in toy_scorer.tokenizer(pairs))
    assert throughput.cumulative_tokens(pairs)[-1] == pytest.approx(pieces, rel=0.1)


def test_the_rate_follows_the_batches_but_not_one_stall_and_overload_is_kept_apart():
    throughput = Throughput(lambda _: time.sleep(0.021), len)
    for seconds in [2] * 20 + [500]:
        throughput.observe(1000, seconds, is_alone=True)
    assert throughput.seconds_per_token == 0.002
    for _ in range(20):
        throughput.observe(1000, 9, is_alone=False)
    assert (throughput.seconds_per_token, throughput.seconds_per_token_alone) == (0.009, 0.002)


def test_a_job_waits_for_those_up_to_its_size(throughput, monkeypatch):
    def sized(tokens):
        return Job([("a", "b")], [Options()], list, [0, tokens])

    async def waits():
        batcher = Batcher(None, throughput, 4096, 1, lambda _: None)
        batcher.submit(queued := sized(100_000))
        seconds = [batcher.wait_seconds(sized(tokens)) for tokens in (50, 100_000, 1_000_000)]
        queued.done.cancel()
        await asyncio.sleep(0)
        return seconds, batcher.wait_seconds(sized(100_000))

    monkeypatch.setattr(throughput, "seconds_per_token", 1e-3)
    assert asyncio.run(waits()) == ([0, 100, 100], 0)
