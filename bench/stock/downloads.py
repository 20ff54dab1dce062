"""Runs in the new system before it boots: fetches what the demo would, and starts nothing."""

import tempfile
from pathlib import Path

from pipeline.image.builder import open_image_builder, smoke_runtime
from pipeline.lab.programs import gather
from pipeline.progress import Progress
from pipeline.sample import write_sample
from pipeline.source.components import BUNDLE, FETCHER
from pipeline.target import Target
from pipeline.trial.building import Builder
from pipeline.trial.sources import open_submission


def main() -> None:
    quiet = Progress()
    gather(quiet)
    # Under emulation, Go's standard library alone would take a quarter of an hour to compile.
    with tempfile.TemporaryDirectory() as folder:
        write_sample(Path(folder))
        with (
            open_submission(folder, "HEAD", (), (), (), False, quiet) as work,
            open_image_builder(Target(), lambda: "amd64", quiet) as images,
        ):
            builder = Builder(work.sources, images, Target())
            for program in (
                smoke_runtime(),
                *(builder.base(work.commit, name) for name in (BUNDLE, FETCHER)),
            ):
                images.binary(program)


if __name__ == "__main__":
    main()
