"""A user's own check, written for the first release: does a new function answer?"""

from collections.abc import Iterator

from pipeline.model import Check
from pipeline.smoke.site import Site

ORDER = 7


def run(site: Site) -> Iterator[Check]:
    with site.own_function() as (function, caller):
        invoke = caller.call().invoke
    verdict = "pass" if invoke.answered else "fail"
    yield Check("one-call", verdict, f"It answered {invoke.status}.", None, function.title, invokes=(invoke,))
