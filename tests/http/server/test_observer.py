import asyncio

import httpx

from qeserve.bundles.bundle import Bundle
from qeserve.http.api.routes import Readiness, create_app
from qeserve.http.server.idle_cores import IdleCores
from qeserve.http.server.metrics import Metrics
from qeserve.http.server.observer import Observer
from qeserve.http.server.registry import Registry
from qeserve.http.server.shared_values import SharedValues
from qeserve.http.settings import Settings


def test_a_failure_in_any_route_is_answered_with_the_requests_id(toy, monkeypatch):
    settings, metrics = Settings(), Metrics(SharedValues(), [])
    registry = Registry(settings, [Bundle.load(toy)], metrics, IdleCores(1, 1))
    app = Observer(create_app(settings, registry, Readiness()), lambda app: app, metrics, None)
    monkeypatch.setattr(registry, "describe", lambda: 1 / 0)

    async def ask():
        async with httpx.AsyncClient(transport=httpx.ASGITransport(app)) as client:
            return await client.get("http://localhost/models")

    response = asyncio.run(ask())
    assert response.status_code == 500
    assert response.headers["x-request-id"] in response.json()["detail"]
