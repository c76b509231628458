"""Using a finished run: predictions, t-SNE and diffs."""
