"""Plays a workflow's job as GitHub's docs describe it. Its shell steps and git are real; the actions are not."""

import os
import re
import shutil
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from pipeline import process
from tests.support.repos import Repo

TOKEN = "the-job's-own"
_WORD = re.compile(r"'[^']*'|&&|\|\||!(?!=)|[a-zA-Z][\w.-]*(\(\))?")
_OPERATORS = {"&&": " and ", "||": " or ", "!": " not "}


@dataclass
class GitHub:
    """What outlasts a job. `repository` is the one that runs the workflow."""

    folder: Path
    repository: str
    repositories: dict[str, Repo]
    private: set[str] = field(default_factory=set)
    caches: list[tuple[str, str, Path]] = field(default_factory=list)
    """The ref, the key and the files of each."""

    def program(self, name, script):
        file = self.folder / "bin" / name
        file.parent.mkdir(exist_ok=True)
        file.write_text(f"#!/bin/bash\n{script}\n")
        file.chmod(0o755)


class Job:
    """Runs the workflow's only job. `context` has the values of expressions, by their dotted names."""

    def __init__(self, github: GitHub, file: Path, context, env=None):
        workflow = yaml.safe_load(file.read_text())
        ((name, job),) = workflow["jobs"].items()
        self.github, self.log, self.code, self.artifacts = github, "", 0, {}
        self.home = github.folder / f"runner-{len(list(github.folder.glob('runner-*')))}"
        self.workspace = self.home / "work"
        self.workspace.mkdir(parents=True)
        self._context = {"github.repository": github.repository, "github.token": TOKEN, **context}
        self._env = {
            "PATH": f"{github.folder / 'bin'}:{os.environ['PATH']}",
            "HOME": str(self.home),
            "GITHUB_REPOSITORY": github.repository,
            "GITHUB_OUTPUT": str(self.home / "output"),
            **(env or {}),
        }
        self.name = self._filled(job.get("name", name))
        self._shared = self._all_filled(workflow.get("env", {}) | job.get("env", {}))
        self._context |= {f"env.{key}": value for key, value in self._shared.items()}
        for step in job["steps"] if self._holds(job) else ():
            outcome, outputs = "skipped", {}
            if self._holds(step):
                code, outputs = self._play(step)
                outcome = "failure" if code else "success"
                if not (step.get("continue-on-error") or job.get("continue-on-error")):
                    self.code = self.code or code
            self._context[f"steps.{step.get('id')}.outcome"] = outcome
            self._context |= {f"steps.{step.get('id')}.outputs.{key}": one for key, one in outputs.items()}

    def _value(self, expression):
        known = {**self._context, "always()": True, "cancelled()": False, "success()": not self.code}

        def python(found):
            word = found[0]
            return word if word[0] == "'" else _OPERATORS.get(word) or repr(known.get(word, ""))

        return eval(_WORD.sub(python, expression).strip())

    def _filled(self, value) -> str:
        def text(one):
            return str(one).lower() if isinstance(one, bool) else str(one)

        return re.sub(r"\$\{\{(.*?)\}\}", lambda found: text(self._value(found[1])), text(value))

    def _all_filled(self, values):
        return {key: self._filled(value) for key, value in values.items()}

    def _holds(self, part) -> bool:
        condition = part.get("if", "success()").removeprefix("${{").removesuffix("}}")
        return bool(self._value(condition if "()" in condition else f"success() && ({condition})"))

    def _play(self, step):
        env = self._shared | self._all_filled(step.get("env", {}))
        inputs = self._all_filled(step.get("with", {}))
        self.log += f"{env} {inputs}\n"
        if "uses" in step:
            action = step["uses"].removeprefix("actions/").partition("@")[0]
            return getattr(self, "_" + re.sub(r"\W", "_", action))(inputs)
        output = self.home / "output"
        output.write_text("")
        argv = ["bash", "-ec", self._filled(step["run"])]
        done = process.run(
            argv, cwd=self.workspace, env=self._env | env, inherit=False, check=False, seconds=120
        )
        self.log += done.output + "\n"
        return done.code, dict(line.split("=", 1) for line in output.read_text().splitlines())

    def _checkout(self, inputs):
        name = inputs.get("repository", self.github.repository)
        if name in self.github.private - {self.github.repository} and inputs.get("token", TOKEN) == TOKEN:
            return 1, {}
        clone = Repo(self.workspace / inputs.get("path", ""))
        clone.path.mkdir(exist_ok=True)
        clone.git("init", "-q")
        clone.git("remote", "add", "origin", f"file://{self.github.repositories[name].path}")
        wanted = inputs.get("ref") or self._context["github.sha"]
        if depth := int(inputs.get("fetch-depth", 1)):
            clone.git("fetch", "-q", f"--depth={depth}", "origin", wanted)
        else:
            clone.git("fetch", "-q", "origin", wanted, "+refs/heads/*:refs/remotes/origin/*")
        clone.git("checkout", "-q", *(["-B", wanted] if inputs.get("ref") else []), "FETCH_HEAD")
        return 0, {}

    def _paths(self, inputs):
        return [self.workspace / line.replace("~", str(self.home)) for line in inputs["path"].split()]

    def _cache_save(self, inputs):
        kept = self.github.folder / f"cache-{len(self.github.caches)}"
        for number, path in enumerate(self._paths(inputs)):
            if path.exists():
                shutil.copytree(path, kept / str(number))
        self.github.caches.append((self._context["github.ref"], inputs["key"], kept))
        return 0, {}

    def _cache_restore(self, inputs):
        base = self._context.get("github.base_ref", "")
        for scope in (self._context["github.ref"], f"refs/heads/{base}", "refs/heads/main"):
            for prefix in (inputs["key"], *inputs.get("restore-keys", "").split()):
                for ref, key, kept in reversed(self.github.caches):
                    if ref == scope and key.startswith(prefix):
                        for number, path in enumerate(self._paths(inputs)):
                            if inputs.get("lookup-only") != "true" and (kept / str(number)).exists():
                                shutil.copytree(kept / str(number), path)
                        return 0, {"cache-hit": self._filled(key == inputs["key"]), "cache-matched-key": key}
        return 0, {}

    def _upload_artifact(self, inputs):
        (path,) = self._paths(inputs)
        self.artifacts[inputs["name"]] = sorted(file.name for file in path.rglob("*") if file.is_file())
        return 0, {}
