import pytest

from pipeline.image.sandbox import bubblewrap
from pipeline.progress import Progress
from tests.support.canaries import Canaries


class TestBubblewrap(Canaries):
    @pytest.fixture
    def sandbox(self):
        return bubblewrap(Progress())

    def test_a_test_can_run_a_script_that_it_wrote(self, passes):
        passes(
            'must(t, os.WriteFile("s", []byte("#!/bin/sh\\nls >/dev/null"), 0o700)); must(t, exec.Command("./s").Run())'
        )
