"""`harness speed`: our path, timed against a plain baseline."""
