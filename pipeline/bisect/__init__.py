"""Finding the commit where a verdict changes. The choice of the next commit is in `search/`."""
