"""The loops that the pipeline replaces: the usual commands by hand, and the same with ko."""

import secrets
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from pipeline import process
from pipeline.bench.timing import Lap
from pipeline.cluster.rollout import wait_rolled
from pipeline.flows.building import Builder
from pipeline.flows.draft import Draft, Subject
from pipeline.flows.rig import Rig
from pipeline.image.recipe import recipe_for
from pipeline.lab.control import Lab
from pipeline.tools.conda import conda_tool
from pipeline.tools.go import Go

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
    builder: Builder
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

        def make(folder: Path, draft: Draft) -> str:
            image = f"{self.lab.registry}/by-hand:{secrets.token_hex(4)}"
            with draft.at("build"):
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
            with draft.at("image"):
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

        def make(folder: Path, draft: Draft) -> str:
            with draft.at("build"):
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

    def _loop(self, patches: Sequence[Path], make: Callable[[Path, Draft], str]) -> Lap:
        drafts = [Draft(Subject(patch.name, None)) for patch in patches]
        with self.builder.sources.checkout.worktree(self.builder.sources.base(self.commit).tree) as folder:
            started = time.monotonic()
            for patch, draft in zip(patches, drafts, strict=True):
                apply = ("git", "--git-dir=none", "apply", patch)
                with draft.at("apply"):
                    self._run(*apply, cwd=folder)
                image = make(folder, draft)
                with draft.at("apply"):
                    self._run(*apply, "--reverse", cwd=folder)
                with draft.at("roll"):
                    self._roll(image)
                with draft.at("smoke"):
                    self.rig.smoke(draft)
            seconds = time.monotonic() - started
        return Lap(seconds, tuple(str(d.verdict) for d in drafts), tuple(d.seconds for d in drafts))

    def _roll(self, image: str) -> None:
        held = self.rig.held
        wanted = held.announce(image)
        kubectl = (self.lab.bin_dir / "kubectl", f"--namespace={held.target.fission_namespace}")
        names = [f"deployment/{workload.name}" for workload, _ in wanted]
        self._run(*kubectl, "set", "image", *names, f"*={image}")
        self._run(*kubectl, "rollout", "status", *names)
        # `rollout status` returns while the old pods still serve.
        wait_rolled(held.kube, wanted, held.target.timeouts.roll)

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
            argv, seconds=self.rig.held.target.timeouts.build, cwd=cwd, env=settings | env
        ).stdout
