"""Finding the files in our repository that a crash or a full disk has damaged.

Git trusts any object file that exists, so it would never replace one. `git fsck` takes too long for every run.
"""

import hashlib
import re
import zlib
from pathlib import Path

_CHECKSUM_BYTES = 20
_BLOCK = 2**20


def remove_damaged(repository: Path) -> bool:
    """Whether anything was removed. All of it can be copied, fetched or made again."""
    damaged = [path for path in repository.glob("objects/??/" + "[0-9a-f]" * 38) if not _sound_object(path)]
    for index in repository.glob("objects/pack/pack-*.idx"):
        if not (_sound_pack_file(index) and _sound_pack_file(index.with_suffix(".pack"))):
            damaged += index.parent.glob(f"{index.stem}.*")
    refs = [path for path in repository.glob("refs/**/*") if path.is_file()]
    if not damaged and all(re.fullmatch(rb"[0-9a-f]{40}\n", ref.read_bytes()) for ref in refs):
        return False
    # Drop the refs too, or a fetch would assume that their whole history is still here.
    for path in (*refs, repository / "packed-refs", *damaged):
        path.unlink(missing_ok=True)
    return True


def _sound_object(path: Path) -> bool:
    try:
        content = zlib.decompress(path.read_bytes())
    except zlib.error:
        return False
    return hashlib.sha1(content, usedforsecurity=False).hexdigest() == path.parent.name + path.name


def _sound_pack_file(path: Path) -> bool:
    """A pack and its index each end in the checksum of all that comes before."""
    if not path.exists():
        return False
    digest, size = hashlib.sha1(usedforsecurity=False), path.stat().st_size - _CHECKSUM_BYTES
    with path.open("rb") as file:
        for done in range(0, size, _BLOCK):
            digest.update(file.read(min(_BLOCK, size - done)))
        return file.read() == digest.digest()
