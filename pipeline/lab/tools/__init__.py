"""Programs that we fetch when the machine lacks them."""
