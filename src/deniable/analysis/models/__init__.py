"""What the regressions share. Most of it needs the `analysis` extra."""
