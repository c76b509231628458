"""The method interface, the registry and the training loop."""
