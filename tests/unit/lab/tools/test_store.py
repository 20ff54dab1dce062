import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from pipeline.errors import RigError
from pipeline.lab.tools.conda import PINS, conda_tool
from pipeline.lab.tools.store import fetched, tools_dir
from pipeline.progress import Progress


@pytest.fixture(autouse=True)
def _own_tools(monkeypatch, tmp_path):
    monkeypatch.setenv("FISSION_PIPELINE_TOOLS", str(tmp_path / "tools"))


def test_a_half_finished_fetch_is_done_again_from_nothing():
    def broken(folder):
        (folder / "half").touch()
        raise RigError("The link dropped.")

    with pytest.raises(RigError):
        fetched("tool", broken)
    folder = fetched("tool", lambda folder: (folder / "whole").touch())
    assert [path.name for path in folder.glob("[a-z]*")] == ["whole"]


def test_runs_that_want_a_tool_at_once_fetch_it_once():
    fills = []
    together = threading.Barrier(4, timeout=30)

    def want(_):
        together.wait()
        return fetched("tool", fills.append)

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(want, range(4))) == set(fills)
    assert len(fills) == 1


def test_the_tools_do_not_move_with_the_cache(monkeypatch, tmp_path):
    monkeypatch.delenv("FISSION_PIPELINE_TOOLS")
    before = tools_dir()
    monkeypatch.setenv("FISSION_PIPELINE_CACHE", str(tmp_path))
    assert tools_dir() == before


def test_a_cancelled_fetch_is_not_trusted():
    cancel = threading.Event()
    cancel.set()
    for _ in range(2):
        with pytest.raises(RigError, match="Cancelled"):
            conda_tool("helm", Progress(), cancel)


def test_a_version_that_conda_forge_lacks_is_not_blamed_on_the_network(monkeypatch):
    monkeypatch.setitem(PINS, "coredns", ("coredns", "0.0.1"))
    with pytest.raises(RigError, match=r"conda-forge has no coredns 0\.0\.1 for Linux on "):
        conda_tool("coredns", Progress())
