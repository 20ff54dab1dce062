import pytest

from pipeline.errors import RigError
from pipeline.lab.network import Addresses, free_addresses


@pytest.mark.parametrize(
    ("routes", "host", "node"),
    [
        (["default", "127.0.0.0/8"], "10.213.0.1", "10.213.0.2"),
        (["0.0.0.0/1", "128.0.0.0/1"], "10.213.0.1", "10.213.0.2"),
        (["10.213.0.2"], "10.213.0.5", "10.213.0.6"),
        (["10.0.0.0/8"], "172.29.213.1", "172.29.213.2"),
        (["10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16"], "198.18.213.1", "198.18.213.2"),
    ],
)
def test_the_link_takes_addresses_that_the_machine_does_not_route(routes, host, node):
    assert free_addresses(routes) == Addresses(host, node)


def test_with_every_range_taken_the_error_names_them():
    with pytest.raises(RigError, match=r"10\.213\.0\.0/24"):
        free_addresses(["10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "198.18.0.0/15"])
