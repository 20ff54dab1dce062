"""What `inv` and `./run` offer: the product's commands, and the maintainers'."""

from pipeline.cli.commands import COMMANDS, MAINTAINERS_COMMANDS
from pipeline.cli.program import collection, main

namespace = collection((*COMMANDS, *MAINTAINERS_COMMANDS))

if __name__ == "__main__":
    main(namespace, name="./run")
