from types import SimpleNamespace

import pytest

from pipeline.cluster.kube import ApiError
from pipeline.cluster.lease import Lease
from pipeline.cluster.lock import ClusterLock, RestoreFailed
from pipeline.errors import RigError
from pipeline.progress import Progress
from pipeline.settings.target import Target


@pytest.mark.parametrize(("status", "advised"), [(422, False), (404, False), (500, True)])
def test_restore_is_advised_only_by_a_run_that_may_still_hold_the_lease(status, advised):
    def patch(*_):
        if status != 404:
            raise ApiError("No.", status)

    kube = SimpleNamespace(get=lambda *_: None, patch=patch)
    cluster = SimpleNamespace(kube=kube, kubeconfig={}, target=Target())
    lock = ClusterLock(cluster, Lease(kube, "fission"), Progress())
    with pytest.raises(RigError):
        lock.new_environment("default", "default")

    with pytest.raises(RestoreFailed) as failed:
        lock.put_back("Restoring")

    assert ("`restore`" in str(failed.value)) == advised
