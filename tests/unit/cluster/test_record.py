import json

import pytest

from pipeline.cluster.record import RestoreRecord, Rolled, parse
from pipeline.cluster.sweep import Smoked
from pipeline.cluster.workloads import Version
from pipeline.errors import RigError

# As clusters hold it. It must go on opening in every release.
VERSION_1 = """{"version": 1,
 "rolled": [{"role": "router", "name": "router", "uid": "u", "was_available": true, "ours": ["b", "c"],
             "original": {"image": "a", "restart": null}, "baseline": {"image": "b", "restart": "1f"}}],
 "smoked": [{"name": "smoke-1", "namespace": "default", "pod_namespace": "functions"}],
 "namespaces": ["smoke-2"], "prepared": ["tenant"]}"""


def test_a_record_of_version_1_opens_whole():
    assert parse(VERSION_1) == RestoreRecord(
        [Rolled("router", "router", "u", Version("a"), Version("b", "1f"), True, ["b", "c"])],
        [Smoked("smoke-1", "default", "functions")],
        ["smoke-2"],
        ["tenant"],
    )


@pytest.mark.parametrize(
    ("text", "said"), [(json.dumps({"version": 3}), "newer"), (VERSION_1[:80], "damaged"), ("[]", "damaged")]
)
def test_a_record_that_cannot_be_trusted_is_refused(text, said):
    with pytest.raises(RigError, match=said):
        parse(text)
