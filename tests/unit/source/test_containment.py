import pytest

from pipeline.errors import Untestable
from pipeline.source.containment import require_contained

MODULE = "module example.test/m\n"


def commit(repo, files):
    """A text that starts with `-> ` makes a link."""
    links = {path: text[3:] for path, text in files.items() if text.startswith("-> ")}
    for path, target in links.items():
        (repo.path / path).unlink(missing_ok=True)
        (repo.path / path).symlink_to(target)
    return repo.commit({path: text for path, text in files.items() if path not in links})


def check(repo, files):
    base, patched = repo.git("rev-parse", "HEAD"), commit(repo, files)
    with repo.open() as checkout:
        require_contained(checkout.store, checkout.resolve(base), checkout.resolve(patched))


@pytest.mark.parametrize(
    "files",
    [
        {"pkg/b.go": "-> /canary"},
        {"pkg/b.go": "-> ../../canary"},
        {"b.go": "-> pkg/top/../canary", "pkg/top": "-> .."},
        {"go.mod": MODULE + "replace a.test/b => /canary\n"},
        {"go.mod": MODULE + "replace (\n\ta.test/b => ../canary // why\n)\n"},
        {"go.mod": MODULE + 'replace a.test/b => "\\x2fcanary"\n'},
        {"go.mod": "-> other", "other": MODULE + "replace a.test/b => /canary\n"},
        {"go.work": "use (\n\t.\n\tpkg/../../canary\n)\n"},
        {"go.work": "use ./near\n", "near": "-> pkg", "pkg/go.mod": "replace a.test/b => ../canary\n"},
        {"pkg/a.s": '#include "/canary"\n'},
        {"pkg/a.s": '# /**/ include /**/ "../../canary.h"\n'},
        {"pkg/a.s": '#include "more.txt"\n', "pkg/more.txt": '#include "/canary"\n'},
        {"pkg/more.h": '#include "/canary.h"\n', "pkg/a.s": '#include "more.h"\n'},
    ],
)
def test_a_patch_that_points_outside_the_tree_is_untestable(repo, files):
    with pytest.raises(Untestable, match=f"^{next(iter(files))} points to .* outside the checkout"):
        check(repo, files)


def test_a_patch_may_point_within_the_tree(repo):
    files = {
        "pkg/link": "-> ../go.mod",
        "go.mod": MODULE + "// not /here\nreplace a.test/b => ./pkg\nreplace a.test/c => a.test/d v1.0.0\n",
        "pkg/go.mod": "module a.test/b\nreplace example.test/m => ../\n",
        "pkg/a.s": '// We include a header.\n#include "textflag.h"\n',
    }
    check(repo, files)


def test_what_the_base_points_to_is_the_users_own(repo):
    own = MODULE + "replace a.test/b => /mine\n"
    commit(repo, {"go.mod": own, "link": "-> /mine"})
    check(repo, {"go.mod": own + "go 1.21\n"})
    with pytest.raises(Untestable, match="link points to /canary"):
        check(repo, {"link": "-> /canary"})
