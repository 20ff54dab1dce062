"""Branches of the sample, for the gate."""

from pipeline.sample import sample_patch, write_sample
from tests.support.repos import Repo

CHART = "charts/fission-all"
# A mode that the chart leaves off, and that ends at once unless its ConfigMap turns it on.
CANARY = {
    "cmd/fission-bundle/main.go": [
        ("\tflag.Parse()\n", '\trunCanary := flag.Bool("canary", false, "run the canary")\n\tflag.Parse()\n'),
        ("\tdefault:\n", "\tcase *runCanary:\n\t\tcanary.Start()\n\tdefault:\n"),
        (
            '\t"example.com/fission-sample/pkg/timer"\n',
            '\t"example.com/fission-sample/pkg/timer"\n\t"example.com/fission-sample/pkg/canary"\n',
        ),
    ],
    "pkg/canary/canary.go": """package canary

import (
	"log"
	"os"
	"time"
)

func Start() {
	if os.Getenv("CANARY") != "true" {
		log.Fatal("the canary is off")
	}
	log.Print("the canary sings")
	time.Sleep(time.Hour)
}
""",
    f"{CHART}/values.yaml": [("extra:", "canary: {enabled: false}\nextra:")],
    f"{CHART}/templates/canary.yaml": """apiVersion: v1
kind: ConfigMap
metadata: {name: features}
data: {CANARY: "{{ .Values.canary.enabled }}"}
{{- if .Values.canary.enabled }}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: fission-canary}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: canary}
spec:
  selector: {matchLabels: {svc: canary}}
  template:
    metadata: {labels: {svc: canary}}
    spec:
      serviceAccountName: fission-canary
      containers:
        - name: canary
          image: {{ include "sample.image" (list .Values.repository .Values.image .Values.imageTag) | quote }}
          command: [/fission-bundle, --canary]
          envFrom: [{configMapRef: {name: features}}]
        - {name: sidecar, image: "localhost:5000/never-pushed"}
{{- end }}
""",
}
CANARY_TEMPLATE = f"{CHART}/templates/canary.yaml"
NO_ACCOUNT = {
    CANARY_TEMPLATE: [("apiVersion: v1\nkind: ServiceAccount\nmetadata: {name: fission-canary}\n---\n", "")]
}


class Fork(Repo):
    def __init__(self, path):
        super().__init__(path)
        write_sample(path)

    def branch(self, name, *commits, base="timer", message="Change"):
        """A commit is a patch of the sample's, or for each file its text or a list of replacements."""
        self.git("checkout", "-q", "-B", name, base)
        for commit in commits:
            if isinstance(commit, str):
                self.git("apply", sample_patch(commit))
            files = {} if isinstance(commit, str) else commit
            self.commit({path: self._edited(path, edit) for path, edit in files.items()}, message)
        return name

    def _edited(self, path, edit):
        if not isinstance(edit, list):
            return edit
        text = (self.path / path).read_text()
        for old, new in edit:
            assert old in text, (path, old)
            text = text.replace(old, new, 1)
        return text
