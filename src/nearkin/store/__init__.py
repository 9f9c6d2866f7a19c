"""Saved models: one versioned file of JSON and arrays, described in docs/model-file.md."""

from nearkin.store.container import is_model
from nearkin.store.saved import load_model, save_model

__all__ = ["is_model", "load_model", "save_model"]
