"""The one ViT: its forward pass and what attaches to it."""
