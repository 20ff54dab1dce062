import pytest

from pipeline.image import cache


@pytest.mark.parametrize(
    "damage",
    [lambda data: bytes(len(data)), lambda data: data[:-1], lambda data: data[:-1] + b"b", lambda _: b"\xff"],
)
def test_a_damaged_entry_is_absent_until_it_is_written_again(tmp_path, monkeypatch, damage):
    monkeypatch.setenv("FISSION_PIPELINE_CACHE", str(tmp_path))
    cache.remember("key", "a" * 64)
    [entry] = (tmp_path / "built").iterdir()
    entry.write_bytes(damage(entry.read_bytes()))
    assert cache.recall("key") is None

    cache.remember("key", "a" * 64)
    assert cache.recall("key") == "a" * 64
