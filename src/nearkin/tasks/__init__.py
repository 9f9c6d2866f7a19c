"""The jobs that users ask for. Each is built on a model, or on its index alone."""
