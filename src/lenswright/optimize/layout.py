"""The records of the optimiser. Lengths are in focal lengths.

Everything that one thread touches is one record, so that kernels pass a single pointer and find
each array at a fixed offset.
"""

import numpy as np

from lenswright.trace.layout import ADJOINT, AIM_ITEMS, BUNDLE, HIT, LANES, SLOPES, SURFACE, fields

MAX_ELEMENTS = 12
MAX_WAVELENGTHS = 10
SLOTS = 28  # the object, two faces an element, a free stop and the image
MAX_SETS = 5  # bundles a wavelength
MAX_BUNDLES = MAX_SETS * MAX_WAVELENGTHS
MAX_FIELDS = 4  # off the axis
MAX_CHIEFS = 8
GLASS_AXES = 4  # principal components of the indices
MAX_VARIABLES = 120  # two a surface and the axes of each glass, then room for whole packs
MAX_CONSTRAINTS = 128
MAX_TERMS = 6
ROWS = 2 * LANES  # residuals of one bundle: x, then y
AIR = 0  # its row in the glass table

# One lens. `glass[s]` is the row in the glass table of what follows surface s. The last curvature
# and thickness are solved, for unit focal length and for `defocus` past the paraxial focus.
CANDIDATE = np.dtype(
    fields("curvature thickness", np.float64, SLOTS)
    + fields("glass", np.int64, SLOTS)
    + fields("last stop", np.int64)
    + fields("defocus spot cost")
    + fields("violation")  # sum of squares of the broken constraints
    + fields("pupil_shift")  # real less paraxial entrance pupil at full field: a hint for aiming
)

LIMITS = np.dtype(
    fields("min_center max_center min_edge min_air min_working_distance max_track")
    + fields("max_distortion min_beam max_steepness")
    + fields("unit")  # the length in which broken limits are counted
    + fields("pupil_radius half_field")
)

# Lanes of the first bundle that constraints watch. The rim rays of the full field come first.
MARGINAL, SIDE, TOP, BOTTOM = 0, 1, 2, 3

SAMPLING = np.dtype(
    fields("field pupil_x pupil_y", np.float64, MAX_SETS, LANES)  # relative, from 0 to 1
    # By off-axis field: 1 in its lanes, and their shares of its centroid in one wavelength.
    + fields("member share", np.float64, MAX_FIELDS, MAX_SETS, LANES)
    + fields("root_weight", np.float64, MAX_SETS, LANES)
    + fields("sets wavelengths", np.int64)
    + fields("rims chiefs", np.int64)  # how many lanes: rim rays from lane 0, then chief rays
    + fields("aims_every_wavelength", np.int64)  # or all start where the primary does
    + fields("aim_tolerance")
)

# The quantities that constraints are made of. Each of the first three has a slot a surface.
Q_CURVATURE, Q_THICKNESS, Q_HEIGHT = 0, SLOTS, 2 * SLOTS
Q_BEAM = 3 * SLOTS
Q_CHIEF = Q_BEAM + 1
QUANTITIES = Q_CHIEF + MAX_CHIEFS

# Kinds of variable: those of trace.layout (CURVATURE, THICKNESS), then one for each glass axis.
FIRST_GLASS_KIND = 2

_LONG_ROW = MAX_BUNDLES * ROWS + 3 * LANES + 8  # with scrap, and off the stride of cache sets

WORK = np.dtype(
    # Arrays of packs come first, to keep them on cache lines.
    fields("path", HIT, MAX_BUNDLES + 1, SLOTS)  # the last bundle probes ray heights
    + fields("bundles", BUNDLE, MAX_BUNDLES + 1)
    + fields("adjoints", ADJOINT, 2)
    + fields("slopes launch_slopes", SLOPES, 2, SLOTS)
    + fields("residual", np.float64, _LONG_ROW)
    + fields("jacobian", np.float64, MAX_VARIABLES, _LONG_ROW)  # transposed: a row a variable
    + fields("saved_aim", np.float64, MAX_BUNDLES, AIM_ITEMS)
    + fields("normal factor", np.float64, MAX_VARIABLES, MAX_VARIABLES)  # upper triangles
    + fields("quantity_slopes", np.float64, QUANTITIES, MAX_VARIABLES)
    + fields("constraint_slopes", np.float64, MAX_CONSTRAINTS, MAX_VARIABLES)
    + fields("gradient step correction damping", np.float64, MAX_VARIABLES)
    + fields("kind surface", np.int64, MAX_VARIABLES)
    + fields("slack base_slack", np.float64, MAX_CONSTRAINTS)  # negative where broken
    + fields("active active_rows term_count", np.int64, MAX_CONSTRAINTS)
    + fields("term_quantity", np.int64, MAX_CONSTRAINTS, MAX_TERMS)
    + fields("term_factor", np.float64, MAX_CONSTRAINTS, MAX_TERMS)
    + fields("surfaces", SURFACE, SLOTS)
    + fields("index", np.float64, MAX_WAVELENGTHS, SLOTS)
    + fields("glass_axes", np.float64, GLASS_AXES, MAX_WAVELENGTHS)
    + fields("paraxial", np.float64, 4, SLOTS)
    + fields("radius_slopes", np.float64, SLOTS, 3)
    + fields("height", np.float64, SLOTS)
    + fields("highest_lane", np.int64, SLOTS)
    + fields("variables shape_variables axes constraints", np.int64)
    + fields("evaluations iterations", np.int64)  # counted, as the measure of effort
    + fields("stiffness")  # of the penalty on broken limits
    + fields("aperture")  # the fraction of pupil and field in use
    + fields("limits", LIMITS)
    + fields("sampling", SAMPLING)
    + fields("trial kept", CANDIDATE)
)
