"""`impatient.py WAITS SCRIPT ...` runs a script with some of the product's constants replaced."""

import json
import runpy
import sys
from pathlib import Path
from unittest import mock

if __name__ == "__main__":
    _, waits, *sys.argv = sys.argv
    sys.path[0] = str(Path(sys.argv[0]).parent)
    for name, seconds in json.loads(waits).items():
        mock.patch(name, seconds).start()
    runpy.run_path(sys.argv[0], run_name="__main__")
