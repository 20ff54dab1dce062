"""Go tests in a container, as on a machine where bubblewrap cannot run."""

import contextlib

import docker
import pytest

from pipeline.image.container import IMAGE
from pipeline.image.sandbox import container
from pipeline.waiting import wait_until
from tests.support.canaries import Canaries


class TestContainer(Canaries):
    @pytest.fixture
    def sandbox(self, lab):
        yield container(lab.docker_host)
        with contextlib.closing(docker.APIClient(lab.docker_host)) as engine:
            ours = {"ancestor": IMAGE}
            wait_until(lambda: not engine.containers(all=True, filters=ours), "the container to go", 20)
