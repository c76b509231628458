"""What users type and write: options, names and YAML files. Nothing here imports torch."""
