"""The end-to-end tests show that the real registry and node take these files."""

import hashlib
import io
import json
import tarfile

import pytest

from pipeline.lab.shelf import Shelf


def archive(files):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as out:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size, entry.mode, entry.uid = len(content), 0o755, 7
            out.addfile(entry, io.BytesIO(content))
    return buffer.getvalue()


def sha256(data):
    return hashlib.sha256(data).hexdigest()


def blob(shelf, digest):
    (file,) = shelf.root.glob(f"blobs/sha256/*/{digest.removeprefix('sha256:')}/data")
    assert f"sha256:{sha256(file.read_bytes())}" == digest
    return file.read_bytes()


@pytest.fixture
def shelf(tmp_path):
    return Shelf(tmp_path, "team/bundle")


def shelved(shelf, *layers):
    files = {f"{number}/layer.tar": archive(layer) for number, layer in enumerate(layers)}
    ids = [f"sha256:{sha256(layer)}" for layer in files.values()]
    config = json.dumps({"config": {"Labels": {"a": "1", "b": "1"}}, "rootfs": {"diff_ids": ids}}).encode()
    listing = json.dumps([{"Config": "config.json", "Layers": list(files)}]).encode()
    return shelf.put(io.BytesIO(archive({**files, "config.json": config, "manifest.json": listing})), "one")


def test_a_replaced_binary_gives_the_image_that_a_build_would(shelf, tmp_path):
    base = {"etc/passwd": b"root"}
    like = shelved(shelf, base, {"bin/other": b"stays", "bin/app": b"old"})
    (tmp_path / "new").write_bytes(b"a longer one")
    replaced = shelf.put_replaced(like, sha256(b"old"), tmp_path / "new", {"b": "2"}, "two")
    manifest = json.loads(blob(shelf, replaced))
    config = json.loads(blob(shelf, manifest["config"]["digest"]))
    layers = [blob(shelf, layer["digest"]) for layer in manifest["layers"]]
    assert layers == [archive(base), archive({"bin/other": b"stays", "bin/app": b"a longer one"})]
    assert config["rootfs"]["diff_ids"] == [layer["digest"] for layer in manifest["layers"]]
    assert config["config"]["Labels"] == {"a": "1", "b": "2"}


@pytest.mark.parametrize("layers", [[{"app": b"packed"}], [{"app": b"old"}, {"bin/app": b"old"}]])
def test_an_image_without_just_one_copy_of_the_binary_is_left_to_docker(shelf, tmp_path, layers):
    (tmp_path / "new").write_bytes(b"new")
    assert shelf.put_replaced(shelved(shelf, *layers), sha256(b"old"), tmp_path / "new", {}, "two") is None
