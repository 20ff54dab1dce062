"""Policy: which trials to run, and what their verdicts add up to."""
