"""Why pods are not reused: logs and objects become facts, and one rule per cause judges them."""
