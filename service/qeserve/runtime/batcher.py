"""Dynamic batching across callers, without a timer.

A batch forms whenever the model is free: a lone job runs at once, and the jobs that arrive in the
meantime run together next. Jobs of similar size wait in one queue, in order, and every queue gets
a share of each batch. So a huge job delays a small one by about one batch.
"""

import asyncio
import re
import time
from bisect import bisect_left
from collections import Counter, deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import NamedTuple

from qeserve.options import Options
from qeserve.results import Result
from qeserve.runtime.throughput import Pair, Throughput

ScoreBatch = Callable[[Sequence[Pair], Sequence[Options]], list[Result]]

# A batch that should take less than this runs on the event loop, which saves two thread switches.
_INLINE_SECONDS = 0.003
_HAS_DIGIT = re.compile(r"\d").search
# The fixed cost of a batch, in tokens.
_BATCH_OVERHEAD = 128
# The token budget is divided by the model's cost, up to this. Smaller batches lose throughput.
_MAX_BUDGET_DIVISOR = 8
# About how much a queue of huge jobs gets of a batch, for each token that a smaller queue gets.
_HUGE_SHARE = 0.25
# The iterations of the event loop in which an answer is sent, and the caller's next job submitted.
_ROUND_TRIP_ITERATIONS = 3


@dataclass(slots=True, eq=False)
class Job:
    """Pairs, each with its own options. `deliver` gets the results in order, a part at a time."""

    pairs: Sequence[Pair]
    options: Sequence[Options]
    deliver: Callable[[list[Result]], None]
    # From `Throughput.cumulative_tokens`.
    tokens: list[int]
    # Done after the last part. Cancelling it drops the pairs that still wait.
    done: asyncio.Future[None] = field(default_factory=asyncio.Future)
    # How many of its pairs have left the queue.
    taken: int = 0
    # When its first batch began, by `time.perf_counter`.
    started: float | None = None

    @property
    def size_class(self) -> int:
        return _size_class(self.tokens[-1])


class _Share(NamedTuple):
    """The part of a job that is in one batch."""

    job: Job
    pairs: Sequence[Pair]
    options: Sequence[Options]


class Batcher:
    """The queues of one model, and the thread that runs it.

    `cost` is the manifest's. `report_queued` is told before each batch how many pairs still wait.
    A batch grows with `parallel_runs`, the number of threads that will share it.
    """

    def __init__(
        self,
        score_batch: ScoreBatch,
        throughput: Throughput,
        token_budget: int,
        cost: int,
        report_queued: Callable[[int], None],
        parallel_runs: Callable[[], int] = lambda: 1,
    ) -> None:
        self.throughput = throughput
        self.queued_pairs = 0
        self.unfinished_jobs = 0
        self._score_batch, self._report_queued = score_batch, report_queued
        self._parallel_runs = parallel_runs
        self._budget = max(token_budget // min(cost, _MAX_BUDGET_DIVISOR), 1)
        self._huge_class = _size_class(self._budget * 3)
        self._queues: dict[int, deque[Job]] = {}  # by size class
        self._queued_tokens: Counter[int] = Counter()  # likewise
        self._thread = ThreadPoolExecutor(1)
        self._task: asyncio.Task[None] | None = None
        # A moving average over batches of any size, which decides what runs on the event loop.
        # It starts so high that the first batch never does.
        self._recent_seconds_per_token = _INLINE_SECONDS / _BATCH_OVERHEAD * cost
        # When the batch in the thread began, and its estimated seconds.
        self._running: tuple[float, float] | None = None

    def submit(self, job: Job) -> None:
        job.done.add_done_callback(lambda _: self._finish(job))
        size_class = job.size_class
        self._queues.setdefault(size_class, deque()).append(job)
        self._queued_tokens[size_class] += job.tokens[-1]
        self.queued_pairs += len(job.pairs)
        self.unfinished_jobs += 1
        if self._task is None or self._task.done():
            self._task = asyncio.create_task(self._run_batches())

    def queued_seconds(self) -> float:
        return self._queued_tokens.total() * self.throughput.seconds_per_token

    def wait_seconds(self, job: Job) -> float:
        """How long the job would wait: for all jobs up to its size, and larger ones' shares."""
        if not self.queued_pairs:
            return 0
        own_class, queued = job.size_class, self._queued_tokens.items()
        ahead = sum(tokens for size_class, tokens in queued if size_class <= own_class)
        beside = sum(
            min(tokens, ahead * (_HUGE_SHARE if size_class >= self._huge_class else 1))
            for size_class, tokens in queued
            if size_class > own_class
        )
        return (ahead + beside) * self.throughput.seconds_per_token

    def is_stuck(self, seconds: float) -> bool:
        """Whether a batch has run for this much longer than ten times its estimate."""
        if self._running is None:
            return False
        started, estimate = self._running
        return time.perf_counter() - started > 10 * estimate + seconds

    def _finish(self, job: Job) -> None:
        self._advance(job, len(job.pairs))
        self.unfinished_jobs -= 1

    def _advance(self, job: Job, taken: int) -> None:
        if taken > job.taken:
            self.queued_pairs -= taken - job.taken
            self._queued_tokens[job.size_class] -= job.tokens[taken] - job.tokens[job.taken]
            job.taken = taken

    async def _run_batches(self) -> None:
        while self._queues:
            started = time.perf_counter()
            shares, tokens = self._next_batch(started)
            self._report_queued(self.queued_pairs)
            if not shares:
                break
            cost = tokens + _BATCH_OVERHEAD
            is_quick = cost * self._recent_seconds_per_token < _INLINE_SECONDS
            if is_quick and not _may_load_languages(shares):
                outcomes = self._score(shares)
            else:
                loop = asyncio.get_running_loop()
                self._running = started, tokens * self.throughput.seconds_per_token
                outcomes = await loop.run_in_executor(self._thread, self._score, shares)
                self._running = None
            for share, outcome in zip(shares, outcomes, strict=True):
                _deliver(share.job, outcome)
            seconds = time.perf_counter() - started
            self._recent_seconds_per_token += (seconds / cost - self._recent_seconds_per_token) / 4
            # A small batch says little about the rate at which a long queue is served.
            if tokens * 4 >= self._budget:
                self.throughput.observe(tokens, seconds, is_alone=self.unfinished_jobs == 1)
            if self._queues:
                await self._let_jobs_arrive()

    async def _let_jobs_arrive(self) -> None:
        """Otherwise steady callers settle into two groups, which take turns with half a batch."""
        for _ in range(_ROUND_TRIP_ITERATIONS):
            await asyncio.sleep(0)
            if self._queued_tokens.total() >= self._budget:
                return

    def _next_batch(self, now: float) -> tuple[list[_Share], int]:
        """Take pairs from each queue, smallest jobs first. Also returns their estimated tokens."""
        shares: list[_Share] = []
        tokens, budget = 0, self._budget * self._parallel_runs()
        for index, (size_class, queue) in enumerate(queues := sorted(self._queues.items())):
            # What is left of the budget is divided evenly among the queues that are left.
            divisor = len(queues) - index
            if size_class >= self._huge_class:
                # Huge jobs get less, because a small job has to wait both for the batch that is
                # running when it arrives and for all the other pairs in its own batch.
                divisor = max(divisor, 8 if shares else 2)
            limit = tokens + max((budget - tokens) / divisor, 1)
            while queue and tokens < limit:
                job = queue[0]
                start, stop = job.taken, len(job.pairs)
                if not job.done.done():
                    # Up to and including the pair that reaches the limit.
                    stop = bisect_left(job.tokens, job.tokens[start] + limit - tokens, start, stop)
                    tokens += job.tokens[stop] - job.tokens[start]
                    shares.append(_Share(job, job.pairs[start:stop], job.options[start:stop]))
                    job.started = job.started or now
                self._advance(job, stop)
                if stop == len(job.pairs):
                    queue.popleft()
            if not queue:
                del self._queues[size_class]
        return shares, tokens

    def _score(self, shares: list[_Share]) -> list[list[Result] | Exception]:
        pairs = [pair for share in shares for pair in share.pairs]
        options = [options for share in shares for options in share.options]
        try:
            results = iter(self._score_batch(pairs, options))
        except Exception as error:
            if len(shares) == 1:
                return [error]
            # Score each share alone, so that only the job whose pairs caused the error fails.
            return [self._score([share])[0] for share in shares]
        return [[next(results) for _ in share.pairs] for share in shares]


def _deliver(job: Job, outcome: list[Result] | Exception) -> None:
    if job.done.done():
        return
    try:
        if isinstance(outcome, Exception):
            raise outcome
        job.deliver(outcome)
    except Exception as error:
        job.done.set_exception(error)
    else:
        if job.taken == len(job.pairs):
            job.done.set_result(None)


def _may_load_languages(shares: list[_Share]) -> bool:
    """A language or a number may need the identifier and CLDR, which load on first use."""
    return any(
        options.source_language or options.target_language or any(map(_HAS_DIGIT, pair))
        for share in shares
        for pair, options in zip(share.pairs, share.options, strict=True)
    )


def _size_class(tokens: int) -> int:
    """Sizes in one class differ by at most a factor of 8, and all small jobs are in one class."""
    return (max(tokens, 256).bit_length() - 1) // 3
