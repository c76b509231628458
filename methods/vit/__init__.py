"""The one ViT: its weights, its forward pass and what attaches to it."""
