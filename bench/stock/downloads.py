"""Runs in the new system before it boots: fetches what the demo would, and starts nothing."""

import tempfile
from pathlib import Path

from pipeline.image.builder import open_image_builder, smoke_program
from pipeline.lab.programs import gather
from pipeline.progress import Progress
from pipeline.sample import sample_patch, write_sample
from pipeline.settings.target import Target
from pipeline.trial.building import TrialBuilder
from pipeline.trial.sources import open_submission
from pipeline.trial.values import Scope, Subject


def main() -> None:
    quiet = Progress()
    gather(quiet)
    # Emulation is some 25 times slower, so Go's cache is filled here. The guest still links each program.
    with tempfile.TemporaryDirectory() as folder:
        write_sample(Path(folder))
        patches = [str(sample_patch(name)) for name in ("live-read", "generation")]
        with (
            open_submission(folder, quiet, patches) as work,
            open_image_builder(Target(), lambda: "amd64", quiet) as images,
        ):
            builder = TrialBuilder(work.sources, images, Target(), Scope(fetcher=True, lines=True))
            images.binary(smoke_program("runtime"))
            # From Go 1.25 this tool is compiled at its first use.
            images.compiler(builder.base(work.commit)).run(Path("/"), "tool", "-n", "covdata", env={})
            for subject in (Subject("control", work.commit), *work.subjects):
                builder.compile(work.sources.apply(subject))


if __name__ == "__main__":
    main()
