"""Looking at a method or a finished run: the contract check, predictions, t-SNE and diffs."""
