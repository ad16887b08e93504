"""Errors that the user can mend. Each message names the cause and, where there is one, the fix."""


class DragomanError(Exception):
    """The base of every error that Dragoman raises on purpose."""


class InputError(DragomanError):
    """A file or an option cannot be used as given."""


class ModelError(DragomanError):
    """A stored model is missing, damaged or of a newer format."""
