import io
import tarfile

import pytest

from pipeline.image.recipe import BuildFailed, Unsupported, context, recipe_for
from pipeline.lab.state import BASE_IMAGE

START = "FROM base.test/os\n"
COPY = "COPY fission-bundle /\n"
COPIED = 'COPY ["fission-bundle", "/"]'
CERTIFICATES = f"""FROM base.test/os AS certs
RUN apk add ca-certificates
FROM base.test/other AS unused
FROM scratch
COPY --from=certs /etc/ssl /etc/ssl
{COPY}"""


def recipe(text, base=None, labels=None):
    return recipe_for(text, "fission-bundle", "arm64", base, labels or {})


def lines(text, base=None):
    return recipe(text, base).dockerfile.splitlines()


@pytest.mark.parametrize(
    ("copy", "name", "mode"),
    [
        (COPY, "fission-bundle", 0o755),
        ("COPY --link --chmod=0550 fission-bundle /", "fission-bundle", 0o550),
        ("ARG TARGETARCH\nCOPY --chmod=+x out/fission-bundle-$TARGETARCH /", "fission-bundle-arm64", 0o755),
    ],
)
def test_the_binary_goes_where_the_dockerfile_looks_with_the_mode_that_it_asks_for(
    tmp_path, copy, name, mode
):
    (tmp_path / "binary").write_bytes(b"\x7fELF" * 300)
    made = recipe(START + copy, "base:1", {"commit": "abc"})

    with tarfile.open(fileobj=io.BytesIO(b"".join(context(made, tmp_path / "binary")))) as archive:
        assert archive.extractfile(name).read() == b"\x7fELF" * 300
        assert archive.getmember(name).mode == mode
        written = archive.extractfile("Dockerfile").read().decode().splitlines()

    assert written[0] == "FROM base:1 AS stage-0"
    assert written[-2:] == [f'COPY ["{name}", "/"]', 'LABEL commit="abc"']


@pytest.mark.parametrize(
    "text",
    [
        f"{START}COPY \\\n  # the program\n  fission-bundle \\\n  /\n",
        f'{START}COPY ["fission-bundle", "/"]\n',
        f'{START}COPY "./fission-bundle" /',
        f"\ufeff# syntax=frontend.test/dockerfile:1\r\nfrom base.test/os as run\r\n\tcopy\t{COPY[5:-1]}\r\n",
        f"# escape=`\n{START}COPY `\n  fission-bundle /\n",
        f"{START}ARG TARGETOS TARGETARCH\nCOPY ${{TARGETOS}}/$TARGETARCH/fission-bundle /\n",
        f"ARG NAME=fission-bundle\n{START}ARG NAME\nCOPY $NAME /\n",
        f"{START}ENV NAME=fission-bundle\nCOPY dist/*/${{NAME:-other}}* /\n",
        f"ARG BASE=os\nFROM base.test/$BASE AS for-arm64\n{COPY}FROM for-$TARGETARCH\n",
    ],
)
def test_a_dockerfile_is_read_however_it_is_spelled(text):
    assert [line for line in lines(text) if not line.startswith(("ARG", "ENV", "#"))] == [
        "FROM base.test/os AS stage-0",
        COPIED,
    ]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("FROM a AS b\nFROM c\nCOPY --from=b /fission-bundle /\n", "does not copy a prebuilt"),
        (f"FROM a AS b\n{COPY}FROM c\n", "does not copy a prebuilt"),
        (f"{START}COPY fission-bundle.yaml /\n", "does not copy a prebuilt"),
        (f"{START}RUN <<END\n{COPY}END\n", "does not copy a prebuilt"),
        (f"{START}{COPY}COPY LICENSE /\n", "`COPY LICENSE /` on line 3, but a build gets one file"),
        (f"{START}COPY fission-bundle start.sh /app/\n", "a build gets one file"),
        (f"{START}{COPY}RUN <<END\ntrue\nEND\n", "knows no heredoc"),
        (f"{START}{COPY}RUN --mount=type=cache,target=/a true\n", "knows no --mount"),
        (f"{START}COPY --parents fission-bundle /\n", "knows no --parents"),
        (f"{START}COPY --chmod=go-w fission-bundle /\n", "only octal"),
        (f"ARG BASE\nFROM $BASE\n{COPY}", "names no base image"),
    ],
)
def test_what_our_builds_cannot_take_is_refused_and_not_blamed_on_the_dockerfile(text, said):
    with pytest.raises(Unsupported, match=said):
        recipe(text)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "there is no FROM"),
        (COPY + START, "line 1: COPY comes before any FROM"),
        (f"{START}COPY fission-bundle\n", "line 2: COPY lacks an argument"),
        (f"{START}{COPY}USER\n", "line 3: USER lacks an argument"),
        (f"FROM a b\n{COPY}", "line 1: FROM takes an image"),
        (f"{START}COPY ${{A /\n", "line 2: failed to process"),
        (f"{START}{COPY}COPY --from=0 /a /b\n", "line 3: a stage cannot copy from itself"),
    ],
)
def test_a_mistake_is_named_with_its_line(text, said):
    with pytest.raises(BuildFailed, match=said):
        recipe(text)


def test_only_the_stages_that_the_last_one_needs_are_built():
    assert lines(CERTIFICATES, "base:1") == [
        "FROM base.test/os AS stage-0",
        "RUN apk add ca-certificates",
        "FROM base:1 AS stage-1",
        'COPY --from=stage-0 ["/etc/ssl", "/etc/ssl"]',
        COPIED,
    ]
    assert recipe(CERTIFICATES).bases == ("base.test/os",)


@pytest.mark.parametrize(
    "text",
    [
        f"{START}RUN apk add \\\n  ca-certificates\n{COPY}",
        f'{START}RUN ["apk", "add", "tzdata"]\n{COPY}',
        f"{START}RUN --mount=type=cache,target=/a <<END\napk add tzdata\nEND\n{COPY}",
        f"{START}ADD https://files.test/ca.crt /etc/\n{COPY}",
        f"FROM base.test/os AS base\nRUN apk add tzdata\nFROM base\n{COPY}",
        CERTIFICATES,
    ],
)
def test_the_lab_leaves_out_what_needs_a_shell_or_a_network(text):
    made = recipe(text, BASE_IMAGE)
    assert made.dockerfile.splitlines() == [f"FROM {BASE_IMAGE} AS stage-0", COPIED]
    assert (len(made.left_out), made.runs, recipe(START + COPY, BASE_IMAGE).left_out) == (1, False, ())


def test_the_labs_user_stands_in_for_one_that_its_base_image_lacks():
    text = f"{START}USER root\nCOPY --chown=app:app fission-bundle /\nUSER app\n"
    assert lines(text, BASE_IMAGE)[1:] == [
        "USER root",
        COPIED.replace(" ", " --chown=65532 ", 1),
        "USER 65532",
    ]
    assert lines(text)[2:] == [COPIED.replace(" ", " --chown=app:app ", 1), "USER app"]


def test_the_lab_runs_the_program_itself_and_passes_it_between_stages():
    run = 'RUN ["/fission-bundle", "--version"]'
    made = recipe(f"FROM a AS first\n{COPY}{run}\nFROM b\nCOPY --from=first /fission-bundle /\n", BASE_IMAGE)
    assert (run in made.dockerfile, made.runs, made.left_out) == (True, True, ())
    assert made.bases == (BASE_IMAGE, BASE_IMAGE)


@pytest.mark.parametrize(("old", "new"), [("ca-certificates", "tzdata"), ("os AS", "newer AS"), ("=1", "=2")])
def test_a_change_behind_a_step_that_is_left_out_shows_as_hidden(old, new):
    text = CERTIFICATES.replace("RUN apk add", "ARG V=1\nRUN apk add tini-$V")
    before, after = (recipe(one, BASE_IMAGE) for one in (text, text.replace(old, new)))
    assert (before.dockerfile == after.dockerfile, before.hidden == after.hidden) == (True, False)
