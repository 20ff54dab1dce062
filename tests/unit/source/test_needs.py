import pytest

from pipeline.source.needs import tree_has

CRD = """---
spec:
  versions:
  - schema:
      openAPIV3Schema:
        properties:
          spec:
            properties:
              host: {type: string, pattern: "^a$"}
              path: {type: string, description: It has no pattern or subpath.}
"""


@pytest.mark.parametrize(
    ("need", "has"),
    [
        ("pkg/a.go", True),
        ("pkg/b.go", False),
        ("crds/a.yaml#spec.host", True),
        ("crds/a.yaml#spec.host.pattern", True),
        ("crds/a.yaml#spec.path.pattern", False),
        ("crds/a.yaml#spec.subpath", False),
        ("crds/none.yaml#spec", False),
        ("pkg/a.go#spec", False),
        ("pkg/b.go or crds/a.yaml#spec.host", True),
        ("pkg/b.go or crds/a.yaml#spec.subpath", False),
    ],
)
def test_a_need_is_a_path_or_a_field_of_a_crd_or_either(repo, need, has):
    commit = repo.commit({"crds/a.yaml": CRD})
    with repo.open() as checkout:
        assert tree_has(checkout, commit, need) == has
