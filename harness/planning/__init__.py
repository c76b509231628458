"""From options to a run that is known to be able to start. Every mistake is found here, before any training."""
