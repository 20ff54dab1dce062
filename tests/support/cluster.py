"""A cluster as seen through kubectl, so that no test takes the product's word for it."""

import json
import subprocess


class Cluster:
    def __init__(self, lab):
        self.lab = lab

    def kubectl(self, *arguments, stdin=None, check=True):
        argv = [
            self.lab.bin_dir / "kubectl",
            f"--kubeconfig={self.lab.kubeconfig}",
            f"--cache-dir={self.lab.state_dir}/kube",
            *map(str, arguments),
        ]
        done = subprocess.run(argv, input=stdin, capture_output=True, text=True, timeout=120, check=False)
        assert not (check and done.returncode), done.stderr
        return done.stdout

    def items(self, kinds, *arguments):
        return json.loads(self.kubectl("get", kinds, "--output=json", *arguments))["items"]

    def templates(self):
        """The pod templates of Fission's workloads, by name."""
        workloads = self.items("deployments,daemonsets", "--namespace=fission")
        return {workload["metadata"]["name"]: workload["spec"]["template"] for workload in workloads}

    def images(self):
        return {
            name: template["spec"]["containers"][0]["image"] for name, template in self.templates().items()
        }

    def leftovers(self):
        """Every object that a run may have made."""
        kinds = "environments,packages,functions,httptriggers,deployments,pods,configmaps,leases,namespaces"
        names = self.kubectl("get", kinds, "--all-namespaces", "--output=name").split()
        return [name for name in names if "smoke-" in name or "fission-pipeline" in name]
