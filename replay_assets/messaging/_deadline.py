"""The time that a call has left."""

from time import monotonic


class Deadline:
    def __init__(self, seconds: float, whole: "Deadline | None" = None) -> None:
        self._seconds = seconds
        self._whole = whole
        self._at = monotonic() + seconds

    def seconds_left(self, waiting_for: str) -> float:
        """Return a positive number, or raise ``TimeoutError``."""
        left = self._at - monotonic()
        if left <= 0:
            raise TimeoutError(f"timed out waiting for {waiting_for}")
        return left

    def share(self, fraction: float) -> "Deadline":
        """Return a deadline that has this much of the time left. Renewing it renews this one too."""
        return Deadline((self._at - monotonic()) * fraction, whole=self)

    def renew(self) -> None:
        """Start the clock again, because a batch made progress. A share then leaves half of the time for a retry."""
        if self._whole is not None:
            self._whole.renew()
            self._seconds = self._whole._seconds / 2
        self._at = monotonic() + self._seconds
