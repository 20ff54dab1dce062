"""What `inv` and `./run` offer: the product's commands, and the maintainers'."""

from pipeline.cli.commands import COMMANDS
from pipeline.cli.program import collection, main

namespace = collection(COMMANDS)

if __name__ == "__main__":
    main(namespace, name="./run")
