"""Keyed random streams, and the one place that calls joblib."""
