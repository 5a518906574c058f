import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=50,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def plain_output(monkeypatch):
    """Keep the commands' output the same on a laptop and in CI."""
    for name in ("GITHUB_ACTIONS", "FORCE_COLOR"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(autouse=True, scope="session")
def own_receipts(tmp_path_factory):
    """Keep what `pt2gen check` remembers out of the user's cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PT2GEN_CACHE", str(tmp_path_factory.mktemp("receipts")))
        yield


def pytest_ignore_collect(collection_path, config):
    """Modules named test_torch_* import torch, so only a run that asks for it loads them."""
    if collection_path.name.startswith("test_torch_"):
        return config.option.markexpr.startswith("not ") or None
    return None
