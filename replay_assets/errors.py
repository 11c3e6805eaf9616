"""Failures that get one message and no traceback, apart from `EvidenceError`."""


class UsageError(ValueError):
    """A request or a setting that cannot be carried out."""
