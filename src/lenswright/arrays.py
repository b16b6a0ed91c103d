"""Names for array types."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
Bools: TypeAlias = NDArray[np.bool_]
# One item of a structured array, and an array of them. Kernels read fields as attributes.
Record: TypeAlias = Any
Records: TypeAlias = Any
