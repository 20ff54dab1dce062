"""The loops that the pipeline replaces: the usual commands by hand, and the same with ko."""

import secrets
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from bench.timing import Lap
from pipeline import process
from pipeline.cluster.rollout import wait_rolled
from pipeline.cluster.workloads import CORE, Version
from pipeline.image.recipe import recipe_for
from pipeline.lab.control import Lab
from pipeline.lab.tools.conda import conda_tool
from pipeline.lab.tools.go import Go
from pipeline.report.store import ResultFolder
from pipeline.trial.building import TrialBuilder
from pipeline.trial.recording import StageClock
from pipeline.trial.runner import TrialRunner
from pipeline.trial.smoking import Rig
from pipeline.trial.values import Prepared, Subject

_KO_SETTINGS = """\
builds:
- id: bundle
  main: ./cmd/fission-bundle
  ldflags: [-s, -w]
"""


@dataclass(frozen=True)
class Peers:
    """They get Go's warm cache, stripped binaries, a context of the binary alone, and our own smoke."""

    lab: Lab
    rig: Rig
    builder: TrialBuilder
    commit: str
    go: Go
    arch: str
    scratch: Path
    path: str
    """Finds the lab's `docker`."""

    def by_hand(self, patches: Sequence[Path]) -> Lap:
        program = self.builder.base(self.commit)
        recipe = recipe_for(program.dockerfile, program.name, self.arch, self.lab.base_image, {})
        context = self.scratch / "context"
        context.mkdir(exist_ok=True)
        (context / "Dockerfile").write_text(recipe.dockerfile)
        pushed: list[str] = []

        def make(folder: Path, clock: StageClock) -> str:
            image = f"{self.lab.registry}/by-hand:{secrets.token_hex(4)}"
            with clock.stage("build"):
                output = context / recipe.binary_at
                self._run(
                    self.go.path,
                    "build",
                    "-trimpath",
                    "-ldflags=-s -w",
                    "-o",
                    output,
                    program.package,
                    cwd=folder,
                )
            with clock.stage("image"):
                self._run(
                    "docker", "build", f"--build-arg=TARGETPLATFORM={recipe.platform}", "-t", image, context
                )
                self._run("docker", "push", image)
            pushed.append(image)
            return image

        try:
            return self._loop(patches, make)
        finally:
            # Off the clock. The lab's engine keeps its images in memory.
            if pushed:
                self._run("docker", "rmi", *pushed)

    def with_ko(self, patches: Sequence[Path]) -> Lap:
        ko, settings = conda_tool("ko", self.rig.progress), self.scratch / "ko.yaml"
        settings.write_text(f"defaultBaseImage: {self._ko_base()}\n{_KO_SETTINGS}")
        env = {
            "KO_DOCKER_REPO": f"{self.lab.registry}/ko",
            "KO_CONFIG_PATH": str(settings),
            "KO_GO_PATH": str(self.go.path),
        }

        def make(folder: Path, clock: StageClock) -> str:
            with clock.stage("build"):
                build = (
                    ko,
                    "build",
                    "--bare",
                    "--sbom=none",
                    f"--platform=linux/{self.arch}",
                    "./cmd/fission-bundle",
                )
                return self._run(*self.lab.enter, *build, cwd=folder, **env).split()[-1]

        return self._loop(patches, make)

    def _ko_base(self) -> str:
        """ko puts the binary in /ko-app, and the chart runs /fission-bundle."""
        context, image = self.scratch / "ko-base", f"{self.lab.registry}/ko-base:1"
        if not context.exists():
            (context / "root").mkdir(parents=True)
            (context / "root/fission-bundle").symlink_to("ko-app/fission-bundle")
            (context / "Dockerfile").write_text(f"FROM {self.lab.base_image}\nCOPY root /\n")
            self._run("docker", "build", "-t", image, context)
            self._run("docker", "push", image)
        return image

    def _loop(self, patches: Sequence[Path], make: Callable[[Path, StageClock], str]) -> Lap:
        clocks, verdicts = [StageClock() for _ in patches], []
        runner = TrialRunner(self.rig, ResultFolder.create(self.scratch, "smoke"))
        with self.builder.sources.checkout.worktree(self.builder.sources.base(self.commit).tree) as folder:
            started = time.monotonic()
            for patch, clock in zip(patches, clocks, strict=True):
                apply = ("git", "--git-dir=none", "apply", patch)
                with clock.stage("apply"):
                    self._run(*apply, cwd=folder)
                image = make(folder, clock)
                with clock.stage("apply"):
                    self._run(*apply, "--reverse", cwd=folder)
                with clock.stage("roll"):
                    self._roll(image)
                with clock.stage("smoke"):
                    verdicts.append(runner.alone(Prepared(Subject(patch.name, None)), roll=False).verdict)
            seconds = time.monotonic() - started
        return Lap(seconds, tuple(verdicts), tuple(dict(clock.timeline.seconds) for clock in clocks))

    def _roll(self, image: str) -> None:
        lock = self.rig.lock
        wanted = lock.announce(dict.fromkeys(CORE, Version(image)), CORE)
        kubectl = (self.lab.bin_dir / "kubectl", f"--namespace={lock.target.fission_namespace}")
        names = [f"deployment/{workload.name}" for workload, _ in wanted]
        self._run(*kubectl, "set", "image", *names, f"*={image}")
        self._run(*kubectl, "rollout", "status", *names)
        # `rollout status` returns while the old pods still serve.
        wait_rolled(lock.kube, wanted, lock.target.timeouts.roll)

    def _run(self, *argv: str | Path, cwd: Path | None = None, **env: str) -> str:
        settings = {
            **self.go.env,
            "CGO_ENABLED": "0",
            "GOFLAGS": "-buildvcs=false",
            "DOCKER_BUILDKIT": "0",
            "PATH": self.path,
            "DOCKER_HOST": self.lab.docker_host,
            "KUBECONFIG": str(self.lab.kubeconfig),
        }
        return process.run(
            argv, seconds=self.rig.lock.target.timeouts.build, cwd=cwd, env=settings | env
        ).stdout
