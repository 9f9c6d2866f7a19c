"""Learn from the known rows: a score, a metric, k and the interval."""
