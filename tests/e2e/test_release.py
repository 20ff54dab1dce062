"""The commands that `--keep` prints, run as they are printed."""

import os
import shlex
import subprocess

from tests.support.live import FIX, left_as_found

# As in Fission's chart, it would look for an image of its own under the bundle's tag. It sends nothing.
HOOK = """\
apiVersion: batch/v1
kind: Job
metadata: {name: analytics, annotations: {helm.sh/hook: post-upgrade}}
spec:
  template:
    spec:
      restartPolicy: Never
      containers: [{name: report, image: "{{ .Values.repository }}/reporter:{{ .Values.imageTag }}"}]
"""


def test_the_printed_commands_make_the_kept_image_permanent_and_run_no_hook(cli, installed, sample):
    lab, checkout = installed.lab, cli.folder / "fork"
    who = {f"GIT_{role}_{key}": "test" for role in ("AUTHOR", "COMMITTER") for key in ("NAME", "EMAIL")}
    path = os.pathsep.join([str(lab.bin_dir), os.environ["PATH"]])
    env = {**os.environ, **who, "PATH": path, "KUBECONFIG": str(lab.kubeconfig), "NO_PROXY": lab.address}

    def run(*words, cwd=checkout):
        done = subprocess.run(
            words, cwd=cwd, env=env, capture_output=True, text=True, timeout=60, check=False
        )
        assert not done.returncode, done.stderr
        return done.stdout

    run("git", "clone", sample, checkout, cwd=cli.folder)
    with left_as_found(installed):
        flags = ("--no-control", "--check=reuse", "--invokes=4", "--keep")
        kept = cli.json("validate", "--src", checkout, *FIX, *flags)
        [note] = [note for note in kept.result["notes"] if note.startswith("To make it permanent")]
        (checkout / "charts/fission-all/templates/analytics.yaml").write_text(HOOK)
        for line in note.splitlines()[1:]:
            run(*shlex.split(line.removeprefix("$ ")))
        released, hooks = (
            run("helm", "get", part, "fission", "-n", "fission") for part in ("manifest", "hooks")
        )
        images, jobs = installed.images(), installed.items("jobs", "--all-namespaces")
        assert cli("restore").code == 0
        run("helm", "rollback", "fission", "-n", "fission", "--no-hooks")
    image = kept.trials["live-read.patch"]["image"]
    assert (released.count(image), images) == (2, {"router": image, "executor": image})
    assert ("name: analytics" in hooks, jobs) == (True, [])
