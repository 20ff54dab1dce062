"""The lab's daemons and their command lines."""

from pipeline.lab.network import PODS, SERVICES
from pipeline.lab.state import CERTIFICATE, ETC, KUBECONFIG, STATE

_ACCOUNT_KEY = STATE / "pki/accounts.key"
_QUICK_CLIENT = ("--kube-api-qps=500", "--kube-api-burst=1000")
_ALONE = ("--leader-elect=false", "--secure-port=0")

# All are written in Go, and memory is less scarce than processor time.
VARIABLES = {"GOGC": "400", "GOMEMLIMIT": "1GiB"}
# It compresses the next image while this one is being smoked.
NICED = ("dockerd",)
# The registry runs as the owner, who also puts images into its folder, and so the node must not see that folder.
# In a user namespace, iptables cannot send the kernel more than some 300 rules at once.
OUTSIDE_NODE = ("registry", "proxy")
MAKE_ACCOUNT_KEY = ("openssl", "ecparam", "-name", "prime256v1", "-genkey", "-noout", "-out", _ACCOUNT_KEY)


def commands(node: str) -> dict[str, list[str]]:
    """By service name. `node` is the lab's address."""
    access = f"--kubeconfig={KUBECONFIG}"
    return {
        # In memory: quick, and a new lab is always an empty cluster. The interval is kubeadm's.
        "etcd": ["etcd", "--data-dir=/run/etcd", "--experimental-watch-progress-notify-interval=5s"],
        "registry": ["docker-registry", "serve", f"{ETC}/registry.yml"],
        "containerd": ["containerd", f"--config={ETC}/containerd.toml"],
        "dockerd": ["dockerd", f"--config-file={ETC}/docker.json"],
        "apiserver": [
            "kube-apiserver",
            "--etcd-servers=http://127.0.0.1:2379",
            f"--cert-dir={CERTIFICATE.parent}",
            f"--advertise-address={node}",
            f"--service-cluster-ip-range={SERVICES}",
            f"--token-auth-file={ETC}/tokens.csv",
            "--authorization-mode=RBAC",
            f"--service-account-key-file={_ACCOUNT_KEY}",
            f"--service-account-signing-key-file={_ACCOUNT_KEY}",
            "--service-account-issuer=https://kubernetes.default.svc",
            "--kubelet-preferred-address-types=Hostname",
            f"--audit-policy-file={ETC}/audit.yml",
            "--audit-log-path=-",
            "--enable-priority-and-fairness=false",
            # Only the node lifecycle controller, which is off, would lift the taint.
            "--disable-admission-plugins=TaintNodesByCondition",
        ],
        "controllers": [
            "kube-controller-manager",
            access,
            *_ALONE,
            *_QUICK_CLIENT,
            f"--service-account-private-key-file={_ACCOUNT_KEY}",
            f"--root-ca-file={CERTIFICATE}",
            f"--flex-volume-plugin-dir={STATE}/kubelet/volume-plugins",
            # After a laptop's sleep the only node must not be declared dead, and its pods evicted.
            "--controllers=*,-node-lifecycle-controller,-taint-eviction-controller",
        ],
        "scheduler": ["kube-scheduler", access, *_ALONE, *_QUICK_CLIENT],
        "kubelet": [
            "kubelet",
            access,
            f"--config={ETC}/kubelet.yml",
            f"--node-ip={node}",
            f"--root-dir={STATE}/kubelet",
            f"--cert-dir={STATE}/pki/kubelet",
        ],
        "proxy": [
            "kube-proxy",
            access,
            f"--cluster-cidr={PODS}",
            "--iptables-min-sync-period=0s",
            # Both would change the whole machine.
            "--conntrack-max-per-core=0",
            "--oom-score-adj=0",
        ],
        "coredns": ["coredns", f"-conf={ETC}/Corefile"],
    }
