import pytest

from pipeline.lab.pruning import KEEP_NEWEST, Manifest, worth_keeping


def digest(number):
    return f"sha256:{number:064x}"


NEWEST = [Manifest("app", digest(100 + n), 100 + n) for n in range(KEEP_NEWEST)]


def old_ones_kept(old, text):
    return worth_keeping([*old, *NEWEST], text) - {each.digest for each in NEWEST}


def test_each_repository_keeps_its_newest():
    stored = [Manifest("app", digest(1), 1), Manifest("runtime", digest(2), 0), *NEWEST]
    assert worth_keeping(stored, "") == {each.digest for each in stored[1:]}


@pytest.mark.parametrize(
    "text",
    [
        f'"image":"localhost:5000/app@{digest(1)}"',
        f'"image":"localhost:5000/app:gone@{digest(1)}"',
        r'"saved":"{\"router\": \"localhost:5000/app:v1.2\"}"',
        '"value":"localhost:5000/app"',
    ],
)
def test_an_old_image_stays_however_the_cluster_names_it(text):
    old = [Manifest("app", digest(1), 1, ("v1.2", "latest")), Manifest("app", digest(2), 2, ("v1",))]
    assert old_ones_kept(old, text) == {digest(1)}


def test_a_kept_index_keeps_its_parts():
    old = [Manifest("app", digest(1), 1), Manifest("app", digest(2), 2, ("v1",), (digest(1),))]
    assert old_ones_kept(old, "localhost:5000/app:v1") == {digest(1), digest(2)}
