"""Saved models: one versioned file of JSON and arrays, described in docs/model-file.md."""
