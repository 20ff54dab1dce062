"""What Fission's logs say: their errors, and why pods are not reused, with one rule for each cause."""
