"""Text as numbers: its terms, their TF-IDF weights, and a few directions among those."""
