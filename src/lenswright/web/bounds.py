"""What the server takes on, and how it says no."""

from dataclasses import dataclass

from lenswright.errors import LenswrightError


@dataclass(frozen=True)
class Bounds:
    request_kb: int = 200  # of JSON
    file_mb: int = 1000
    store_mb: int = 2000  # of uploads and results together, on disk
    files: int = 5000
    active_jobs: int = 5  # running or waiting
    kept_jobs: int = 40
    abandoned_s: float = 20.0  # without a look at a job; a reload takes far less
    drawings: int = 32  # analyses and reports, under way or waiting


class Refusal(LenswrightError):
    """A request that is well formed, but is not served."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status
