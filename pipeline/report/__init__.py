"""Results on disk, and the forms that people read them in."""
