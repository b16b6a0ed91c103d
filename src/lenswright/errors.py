"""The errors that bad input raises. Each message names the cause and the remedy."""


class LenswrightError(Exception):
    """Base of every error that the user can mend."""


class FileError(LenswrightError):
    """A file cannot be read, understood or written."""


class InputError(LenswrightError):
    """A specification, set-up or argument has a wrong value.

    `fields` has the message for each key of an input model that is at fault, such as
    "limits.min_air_gap", and under "" one about the whole.
    """

    def __init__(self, message: str, fields: dict[str, str] | None = None) -> None:
        super().__init__(message)
        self.fields = fields or {"": message}


class DomainError(InputError):
    """A specification lies outside what a network was trained for."""


class GlassError(LenswrightError):
    """A glass is unknown, or has no index at the wavelength asked for."""


class LensError(LenswrightError):
    """A lens is malformed, of a kind that we do not trace, or passes no light."""


class InfeasibleError(LenswrightError):
    """No lens was found that meets the specification."""


class MeasurementError(LenswrightError):
    """A frame or scan cannot give a trustworthy value."""


class ClusterError(LenswrightError):
    """A Dask scheduler, or its workers, cannot do the work."""
