"""The command line. Each command's module is imported only when it runs, so `--help` answers at once."""
