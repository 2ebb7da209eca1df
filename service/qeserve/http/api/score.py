"""`POST /score`."""

import orjson

from qeserve.http.api.handling import Call, ScoringRoute
from qeserve.http.api.requests import ScoreBody, score_request_type
from qeserve.http.api.responses import ScoreResponse
from qeserve.http.settings import Settings
from qeserve.results import Result


def score_route(settings: Settings) -> ScoringRoute[ScoreBody]:
    return ScoringRoute(
        name="score",
        description="One result for each pair, in order.",
        request_type=score_request_type(settings),
        response_type=ScoreResponse,
        answer=_answer,
    )


async def _answer(call: Call[ScoreBody]) -> list[bytes]:
    pairs = [(pair["source"], pair["translation"]) for pair in call.body.pairs]
    ids = (pair.get("id") for pair in call.body.pairs)
    total = 0.0

    def serialise(results: list[Result]) -> bytes:
        nonlocal total
        total += sum(result.score for result in results)
        rows = [
            result.as_dict() if pair_id is None else {"id": pair_id, **result.as_dict()}
            for result, pair_id in zip(results, ids, strict=False)
        ]
        return b"," + orjson.dumps(rows)[1:-1]

    tags = [(pair.get("source_language"), pair.get("target_language")) for pair in call.body.pairs]
    by_tags = {own: call.body.for_pair(*own) for own in set(tags)}
    options = [by_tags[own] for own in tags]
    first, *rest = await call.submit(pairs, options, serialise)
    scorer = call.model.scorer
    model = {"name": scorer.manifest.name, "fingerprint": scorer.fingerprint}
    head = orjson.dumps({"model": model, "mean_score": round(total / len(pairs), 6)})
    return [head[:-1] + b',"results":[', first.removeprefix(b","), *rest, b"]}"]
