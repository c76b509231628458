"""Using a finished run: predictions, extension, export, t-SNE and diffs."""
