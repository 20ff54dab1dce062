"""Why pods are not reused: evidence, and one rule per cause."""
