"""A trial: a commit plus patches goes in, and a verdict with evidence comes out."""
