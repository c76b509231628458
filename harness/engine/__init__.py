"""Runs a method: serves it images, scores it, and keeps its progress."""
