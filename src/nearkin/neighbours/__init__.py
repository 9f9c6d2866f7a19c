"""The nearest known rows, with their ties, and the vote that they hold."""
