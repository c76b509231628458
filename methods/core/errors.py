class SetupError(ValueError):
    """A method file or a backbone that cannot be used as given."""


class MethodFileError(SetupError):
    """A user's method file raised an exception, which is this one's cause."""


class NonFiniteError(ArithmeticError):
    """A loss, feature or score that is NaN or infinite."""
