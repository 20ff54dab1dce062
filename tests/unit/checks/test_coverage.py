"""Which pods the reader of line counts takes for a program's."""

from pipeline.fission.coverage import CoverageReader


def crashed(image):
    return {
        "spec": {"containers": [{"name": "builder", "image": image}]},
        "status": {"containerStatuses": [{"name": "builder", "restartCount": 1, "ready": False}]},
    }


def test_an_image_made_from_the_builders_counts_as_the_builder(tmp_path):
    reader = CoverageReader(None, {"builder": "here/builder@sha256:aa"}, tmp_path)
    reader.read([crashed("here/smoke@sha256:bb")])
    assert reader.lost == {}
    reader.read([crashed(reader.derived("builder", "here/smoke@sha256:bb"))])
    assert reader.lost == {"builder": "the builder exited"}


def test_an_image_made_from_a_builder_that_counts_nothing_is_not_asked(tmp_path):
    reader = CoverageReader(None, {"fetcher": "here/fetcher@sha256:aa"}, tmp_path)
    reader.read([crashed(reader.derived("builder", "here/smoke@sha256:bb"))])
    assert reader.lost == {}
