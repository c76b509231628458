"""The commands' flags. Nothing here imports torch, so help is instant."""
