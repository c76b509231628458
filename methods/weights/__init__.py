"""From a backbone's name to a network with its weights: finding, reading and recognising the files."""
