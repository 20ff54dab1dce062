"""In a clone, `python -m pipeline.search` is another name for `python -m bench.search`."""

import runpy

runpy.run_module("bench.search", run_name="__main__")
