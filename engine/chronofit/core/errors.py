"""The two ways in which work stops without anything being broken."""


class Refusal(ValueError):
    """The input cannot be used. The message tells the user why, and what would help."""


class Cancelled(BaseException):
    """The user cancelled. Like KeyboardInterrupt, it passes through `except Exception`."""


def explain(error: Exception) -> str:
    """One line for the user about any failure."""
    if isinstance(error, Refusal):
        return str(error)
    return f"Chronofit met an unexpected error ({type(error).__name__}: {error})."
