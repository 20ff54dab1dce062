"""Putting the user's own images into the lab, which can pull none itself."""

import contextlib
import json
import re
import tarfile
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

from pipeline import process
from pipeline.cluster.proxy import on_loopback
from pipeline.errors import RigError, UsageError
from pipeline.image.engine import Engine
from pipeline.lab.loaded import ImageName, in_lab, origin_of, store
from pipeline.lab.tools.conda import conda_tool
from pipeline.paths import cache_dir, program_name, user_path
from pipeline.progress import Progress
from pipeline.settings.values import is_image

_SECONDS = 1800
_ARCHIVE = re.compile(r"\.(tar(\.\w+)?|tgz|oci)$")
_OCI_NAMES = ("io.containerd.image.name", "org.opencontainers.image.ref.name")


def require_loadable(source: str, name: str | None) -> None:
    if name is not None and not is_image(name):
        raise UsageError("--as takes an image's name, such as registry.example/me/image:1.0.")
    if user_path(source).is_file():
        _images_in(user_path(source), name)
    elif _ARCHIVE.search(source) or user_path(source).is_dir() or not is_image(source):
        raise UsageError(f"{source} is neither a file nor an image's name.")


def load(source: str, name: str | None, progress: Progress) -> dict[str, str]:
    """From an archive, or else the machine's Docker, or else a registry. Gives each name with the lab's own for it."""
    if not (archive := user_path(source)).is_file():
        _load_named(source, name or source, progress)
        return {name or source: in_lab(name or source)}
    images = _images_in(archive, name)
    for reference, names in images.items():
        with progress.step(f"Loading {names[0]}"):
            _copy([reference], names, "", progress)
    return {one: in_lab(one) for names in images.values() for one in names}


def load_missing(names: Iterable[str], progress: Progress) -> None:
    """One that came from the machine's Docker is loaded again once it has been rebuilt there."""
    for name in dict.fromkeys(names):
        origin = origin_of(name)
        if origin == "" or (origin is None and ImageName(name).is_labs_own):
            continue
        if origin and _id_in_docker(name) in (origin, None):
            continue
        try:
            _load_named(name, name, progress)
        except RigError as error:
            raise UsageError(
                f"The lab has no image {name}, and neither Docker nor its registry gave it, so load it with "
                f"`{program_name()} lab.load ARCHIVE --as {name}`.",
                str(error),
            ) from error


def _load_named(source: str, name: str, progress: Progress) -> None:
    with progress.step(f"Loading {source}"):
        if not (origin := _id_in_docker(source)):
            image = ImageName(source)
            # As Docker does, it takes plain HTTP from this machine alone.
            plain = ["--src-tls-verify=false"] if on_loopback(f"//{image.registry}") else []
            _copy([*plain, f"docker://{image}"], [name], "", progress)
            return
        with (
            contextlib.closing(Engine(None, _SECONDS)) as engine,
            tempfile.NamedTemporaryFile(dir=cache_dir("binaries")) as saved,
        ):
            engine.save(source, saved)
            _copy([f"docker-archive:{saved.name}"], [name], origin if source == name else "", progress)


def _id_in_docker(name: str) -> str | None:
    with contextlib.suppress(RigError), contextlib.closing(Engine(None, 30)) as engine:
        return engine.id_of(name)
    return None


def _copy(source: Sequence[str], names: Sequence[str], origin: str, progress: Progress) -> None:
    """skopeo reads the user's login from Docker's own settings, so no password passes through us."""
    skopeo = conda_tool("skopeo", progress)
    with tempfile.TemporaryDirectory(dir=cache_dir("binaries")) as scratch:
        file, options = Path(scratch, "image.tar"), ["--insecure-policy", f"--tmpdir={scratch}"]
        done = process.run(
            [skopeo, *options, "copy", "--quiet", "--remove-signatures", *source, f"docker-archive:{file}"],
            seconds=_SECONDS,
            check=False,
        )
        if done.code:
            said = re.sub(r'^.*?msg="|"$', "", done.output.rpartition("\n")[2]).replace('\\"', '"')
            login = (
                " Log in with `docker login`."
                if re.search("unauthorized|authentication|denied", said)
                else ""
            )
            raise RigError(f"Cannot read the image {names[0]}: {said.rstrip('.')}.{login}")
        for name in names:
            with file.open("rb") as saved:
                store(name, saved, origin)


def _images_in(archive: Path, name: str | None) -> dict[str, list[str]]:
    """How skopeo refers to each image of the archive, with the names that it gets."""
    if ":" in str(archive := archive.absolute()):
        raise UsageError(f"skopeo cannot read {archive}, as its path has a colon. Rename it.")
    try:
        with tarfile.open(archive) as opened:
            files = {one.name.removeprefix("./"): one for one in opened}
            listing = next(one for one in ("manifest.json", "index.json") if one in files)
            listed = json.load(opened.extractfile(files[listing]))  # type: ignore[arg-type]
        if listing == "manifest.json":
            images = {
                f"docker-archive:{archive}:@{n}": one.get("RepoTags") or [] for n, one in enumerate(listed)
            }
        else:
            (notes,) = (one.get("annotations", {}) for one in listed["manifests"])
            # The second may be a bare tag.
            images = {
                f"oci-archive:{archive}": [notes[key] for key in _OCI_NAMES if "/" in notes.get(key, "")][:1]
            }
    except OSError as error:
        raise UsageError(f"Cannot read {archive}: {error.strerror or error}.") from error
    except (
        tarfile.TarError,
        EOFError,
        StopIteration,
        ValueError,
        KeyError,
        TypeError,
        AttributeError,
    ) as error:
        raise UsageError(
            f"{archive} is not what `docker save` writes, nor an OCI archive of one image, or it is cut short."
        ) from error
    if name and len(images) > 1:
        raise UsageError(f"{archive} holds {len(images)} images, so --as cannot name them. Leave it out.")
    if not (images and (name or all(names and all(map(is_image, names)) for names in images.values()))):
        raise UsageError(f"{archive} does not name its image. Give the name that your specs use with --as.")
    return {reference: [name] if name else names for reference, names in images.items()}
