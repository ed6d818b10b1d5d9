"""Measures with Monte Carlo errors, contrasts, and the comparison with published numbers."""
