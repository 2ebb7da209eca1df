import pytest
from hypothesis import settings

from qeserve import Scorer
from toy import toy_bundle

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=150
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def toy(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bundles") / "toy"
    toy_bundle().save(folder)
    return folder


@pytest.fixture(scope="session")
def toy_scorer(toy):
    return Scorer(toy)


@pytest.fixture(scope="session", params=["accurate", "fast"])
def shipped_scorer(request):
    return Scorer(request.param)
