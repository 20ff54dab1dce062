"""Do the tests of the packages that the patch touches pass?"""

import re
from collections.abc import Iterator

from pipeline.model import Check
from pipeline.smoke.context import Caveat, CheckContext, Found, Output
from pipeline.text import count

ORDER = 5
CALLS = None
READS_SOURCE = True


def run(context: CheckContext) -> Iterator[Found]:
    if not context.go_test:
        yield Caveat("go-test did not run: a deployed image has no source.")
        return
    done = context.go_test()
    yield Output("go-test", done.output)
    passed = re.findall(r"(?m)^ok\s(?!.*\[no tests to run\])", done.stdout)
    if done.code:
        failed = re.findall(r"(?m)^--- FAIL: (\S+)", done.stdout) or re.findall(
            r"(?m)^FAIL\t(.+)", done.stdout
        )
        yield Check(
            "go-test", "fail", f"Go tests failed: {', '.join(failed[:5]) or 'see the log'}.", "tests-fail"
        )
    elif passed:
        yield Check("go-test", "pass", f"The tests of {count(len(passed), 'package')} passed.")
    else:
        yield Caveat("go-test did not run: the packages that the patch touches have no tests.")
