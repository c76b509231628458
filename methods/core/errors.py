class SetupError(ValueError):
    """A method file or a backbone that cannot be used as given."""


class NonFiniteError(ArithmeticError):
    """A loss, feature or score that is NaN or infinite."""
