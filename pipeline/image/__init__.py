"""From a source tree to an image in a registry."""
