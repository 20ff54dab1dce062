"""Which commit to try next, as a pure function of the runs so far."""
