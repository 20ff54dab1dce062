import contextlib

import pytest

from pipeline.lab.claims import Claims, is_claimed, nobody_storing
from pipeline.lab.shelf import blob_in
from pipeline.waiting import TimedOut

DIGEST = f"sha256:{1:064x}"


@pytest.fixture
def claims(tmp_path):
    blob_in(tmp_path, DIGEST).parent.mkdir(parents=True)
    blob_in(tmp_path, DIGEST).touch()
    with contextlib.closing(Claims(tmp_path)) as claims:
        yield claims


def test_an_image_that_two_trials_share_is_claimed_until_both_release_it(claims, tmp_path):
    claims.claim(DIGEST)
    claims.claim(DIGEST)
    claims.release(f"localhost:5000/app@{DIGEST}")
    assert is_claimed(tmp_path, DIGEST)
    claims.release(f"localhost:5000/app@{DIGEST}")
    assert not is_claimed(tmp_path, DIGEST)


def test_runs_store_side_by_side_and_a_prune_waits_for_them(claims, tmp_path):
    with (
        claims.storing(),
        Claims(tmp_path).storing(),
        pytest.raises(TimedOut, match="finish storing"),
        nobody_storing(tmp_path, 0.2),
    ):
        pass
    with nobody_storing(tmp_path, 0.2):
        pass
