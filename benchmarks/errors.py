class DataError(ValueError):
    """Data that cannot be used as given."""
