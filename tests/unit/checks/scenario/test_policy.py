"""Telling the cluster's rules from Fission's answers."""

import pytest

from pipeline.checks.scenario.policy import quotes_a_rule


@pytest.mark.parametrize(
    ("said", "others"),
    [
        ('admission webhook "validate.kyverno.svc-fail" denied the request: no', True),
        ("pods \"a\" is forbidden: ValidatingAdmissionPolicy 'p' with binding 'b' denied request: no", True),
        ('admission webhook "vfunction.fission.io" denied the request: bad port', False),
        ('Function.fission.io "a" is invalid: spec.environment: Required value', False),
    ],
)
def test_only_a_refusal_from_outside_fission_is_a_rule(said, others):
    assert quotes_a_rule(f"expected it to be accepted, and saw: {said}") is others
