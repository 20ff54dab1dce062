import io
import tarfile

import pytest

from pipeline.errors import RigError
from pipeline.image.recipe import context, recipe_for

OLD = "FROM example.test/static@sha256:ab\nCOPY fission-bundle /\n"
NEW = "FROM --platform=$TARGETPLATFORM example.test/static AS run\nARG TARGETPLATFORM\nCOPY ${TARGETPLATFORM}/fission-bundle /\n"  # noqa: E501


@pytest.mark.parametrize(
    ("dockerfile", "place"), [(OLD, "fission-bundle"), (NEW, "linux/arm64/fission-bundle")]
)
def test_the_binary_goes_where_the_dockerfile_looks_and_anyone_may_run_it(tmp_path, dockerfile, place):
    (tmp_path / "binary").write_bytes(b"\x7fELF" * 300)
    recipe = recipe_for(dockerfile, "fission-bundle", "arm64", "base:1", {"commit": "abc"})

    with tarfile.open(fileobj=io.BytesIO(b"".join(context(recipe, tmp_path / "binary")))) as archive:
        assert archive.extractfile(place).read() == b"\x7fELF" * 300
        assert archive.getmember(place).mode == 0o755
        written = archive.extractfile("Dockerfile").read().decode()

    assert " base:1" in written.splitlines()[0]
    assert "example.test" not in written
    assert written.endswith('LABEL commit="abc"\n')


def test_a_dockerfile_that_gets_its_binary_elsewhere_is_refused():
    with pytest.raises(RigError, match="prebuilt"):
        recipe_for(
            "FROM a AS b\nFROM c\nCOPY --from=b /fission-bundle /\n", "fission-bundle", "amd64", None, {}
        )
