"""The records of the optimiser. Lengths are in focal lengths.

Everything that one thread touches is one record, so that kernels pass a single pointer and find
each array at a fixed offset.
"""

import numpy as np

from lenswright.trace.layout import (
    ADJOINT,
    AIM_ITEMS,
    BUNDLE,
    HIT,
    KINDS,
    LANES,
    MAX_ASPHERE_POWER,
    SLOPES,
    SURFACE,
    fields,
)

MAX_WAVELENGTHS = 10
SLOTS = 64  # the object, the lens, its plates, the image and one spare
MAX_PLATE_FACES = 8
MAX_SETS = 16  # bundles a wavelength
MAX_BUNDLES = 80
MAX_FIELDS = 12
MAX_CHIEFS = 12
MAX_GLASSES = 2048
GLASS_AXES = 4  # principal components of the indices
MAX_ASPHERE_TERMS = 128  # that vary, in the whole lens
MAX_VARIABLES = 264
PACK = 8  # the most values that a pack holds on any processor
VARIABLE_SLOTS = MAX_VARIABLES + 4 * PACK  # with room for whole packs; the last is always zero
MAX_CONSTRAINTS = 8 * SLOTS
MAX_TERMS = 10
AIR = 0  # its row in the glass table

# Bits of `locks[s]`: what must stay as it is at surface s.
LOCKED_CURVATURE, LOCKED_THICKNESS, LOCKED_GLASS = 1, 2, 4

# One lens. `glass[s]` is the row in the glass table of what follows surface s, and `curvature` is
# the paraxial one. Unless they are locked, the last curvature is solved for the focal length or
# the magnification, and the last thickness for `defocus` past the paraxial focus.
CANDIDATE = np.dtype(
    fields("curvature thickness", np.float64, SLOTS)
    + fields("glass", np.int16, SLOTS)
    + fields("origin", np.int8, SLOTS)  # which of SETTING's originals a surface is, or 0
    + fields("locks", np.int8, SLOTS)
    + fields("terms", np.float64, MAX_ASPHERE_TERMS)
    + fields("last stop used_terms", np.int64)
    + fields("distance")  # to a finite object, with its window reduced to air
    + fields("defocus cost")
    + fields("spot")  # the RMS of the merit's residuals, whichever they are
    + fields("violation")  # sum of squares of the broken constraints
    + fields("pupil_shift")  # how far the real pupil is from the paraxial one: a hint for aiming
    + fields("extra_aperture")  # a share by which its beam is wider, to reach a true NA
)

# A surface of a lens that is being improved.
ORIGINAL = np.dtype(
    fields("shape", SURFACE)  # with the paraxial curvature
    + fields("glass locks", np.int64)
    + fields("first_term", np.int64)  # where its conic and even terms lie in a candidate's `terms`
    + fields("varies", np.int64, KINDS)
)

# What is given of the object's distance, the aperture and the field.
GIVEN, SOLVED, FREE = range(3)
PUPIL, OBJECT_NA, IMAGE_NA = range(3)
ANGLE, ON_OBJECT, ON_IMAGE = range(3)  # an angle is for an object at infinity

# Standard deviations of the errors of manufacture, and the limits that some are made from.
ERRORS = np.dtype(
    fields("radius_share fringe_sag thickness air_gap index abbe")
    + fields("wedge_length wedge_angle decenter tilt")
)

# All that stays the same during a job.
SETTING = np.dtype(
    fields("finite solves_magnification distance_kind aperture_kind field_kind", np.int64)
    + fields("distance magnification aperture field")
    + fields("window")
    + fields("window_glass", np.int64)
    # Flat faces behind the lens, from item 1. Item 0 has the medium of the working distance.
    + fields("plate_faces", np.int64)
    + fields("plate_thickness", np.float64, MAX_PLATE_FACES + 1)
    + fields("plate_glass", np.int64, MAX_PLATE_FACES + 1)
    + fields("plates_length plates_air")  # in all, and reduced to air
    + fields("colour_share root_colour_share", np.float64, MAX_WAVELENGTHS)
    + fields("wave_scale", np.float64, MAX_WAVELENGTHS)  # from optical path to a like spot
    + fields("colour_mode", np.float64, MAX_WAVELENGTHS)  # from indices to their RMS spread
    + fields("axes", np.int64)
    + fields("glass_axes", np.float64, GLASS_AXES, MAX_WAVELENGTHS)
    + fields("price expansion", np.float64, MAX_GLASSES)  # an unknown expansion is NaN
    + fields("price_weight")  # on the logarithm of the glasses' price, in the cost
    + fields("as_built", np.int64)
    + fields("errors", ERRORS)
    + fields("original_count", np.int64)
    + fields("originals", ORIGINAL, SLOTS)
)

# A limit that does not apply is infinite, or 0.
LIMITS = np.dtype(
    fields("min_center max_center min_edge min_air min_working_distance max_track")
    + fields("max_distortion min_beam max_steepness max_radius max_chief_sine min_light")
    + fields("max_price max_mismatch min_distance max_length min_cone")
    + fields("mount")  # the glass beyond a clear aperture
    + fields("flats", np.int64)  # whether a concave face may end in a flat ring
    + fields("unit")  # the length in which broken limits are counted
    + fields("pupil_radius half_field")  # those of a thin lens, for the search's guesses
)

# Lanes of the first bundle that constraints watch. The rim rays of the full field come first.
MARGINAL, SIDE, TOP, BOTTOM = 0, 1, 2, 3

SAMPLING = np.dtype(
    fields("field pupil_x pupil_y", np.float64, MAX_SETS, LANES)  # relative, from 0 to 1
    # By field: 1 in its lanes, and their shares of its centroid in one wavelength.
    + fields("member share", np.float64, MAX_FIELDS, MAX_SETS, LANES)
    + fields("root_weight", np.float64, MAX_SETS, LANES)
    + fields("first_set end_set", np.int64, MAX_FIELDS)
    + fields("fields sets wavelengths", np.int64)
    + fields("rims chiefs", np.int64)  # how many lanes: rim rays from lane 0, then chief rays
    + fields("aims_every_wavelength", np.int64)  # or all start where the primary does
    + fields("aim_tolerance")
    + fields("wavefront", np.int64)  # whether residuals are optical paths, or x and y
)

# The quantities that constraints are made of. Each of the first five has a slot a surface.
Q_CURVATURE, Q_THICKNESS, Q_HEIGHT, Q_INDEX, Q_DISPERSION = range(0, 5 * SLOTS, SLOTS)
Q_DISTANCE = Q_THICKNESS
# The logarithms of the object's height, the marginal slope and the image's scale; then others.
Q_OBJECT_HEIGHT, Q_APERTURE, Q_SCALE, Q_FOCAL_MISS, Q_TRACK, Q_BEAM, Q_LIGHT, Q_SIDE_U = range(
    5 * SLOTS, 5 * SLOTS + 8
)
Q_LAUNCH_V = Q_SIDE_U + 1  # of the four first lanes and the full field's chief ray
Q_CHIEF = Q_LAUNCH_V + 5
Q_CHIEF_SINE = Q_CHIEF + MAX_CHIEFS
QUANTITIES = Q_CHIEF_SINE + MAX_CHIEFS

# Kinds of variable: those of trace.layout, then one for each glass axis.
FIRST_GLASS_KIND = KINDS

# The as-built term: a few rays, the errors that a surface can bring, and what each one causes.
PILOTS, MAX_ERRORS, MODES = 10, 4 * SLOTS + 8, 6

# With scrap, and off the stride of cache sets.
_LONG_ROW = MAX_BUNDLES * 2 * LANES + MAX_ERRORS * MODES + 6 * LANES + 8

WORK = np.dtype(
    # Arrays of packs come first, to keep them on cache lines.
    fields("path", HIT, MAX_BUNDLES + 1, SLOTS + 1)  # the last bundle probes ray heights
    + fields("bundles", BUNDLE, MAX_BUNDLES + 1)
    + fields("adjoints", ADJOINT, 2)
    + fields("slopes launch_slopes", SLOPES, 2, SLOTS + 1)
    + fields("residual tilt", np.float64, _LONG_ROW)
    + fields("jacobian", np.float64, VARIABLE_SLOTS, _LONG_ROW)  # transposed: a row a variable
    + fields("saved_aim", np.float64, MAX_BUNDLES, AIM_ITEMS)
    + fields("summed image_point", np.float64, MAX_SETS, LANES)
    + fields("pilots", np.float64, PILOTS, 6, PACK)
    + fields("effects", np.float64, MAX_ERRORS, PILOTS + 2, PACK)
    + fields("modes", np.float64, MAX_ERRORS * MODES, PACK)
    + fields("asphere_packs", np.float64, MAX_ASPHERE_POWER, PACK)
    + fields("normal factor", np.float64, VARIABLE_SLOTS, VARIABLE_SLOTS)  # upper triangles
    + fields("quantity_slopes", np.float64, QUANTITIES, VARIABLE_SLOTS)
    + fields("constraint_slopes", np.float64, MAX_CONSTRAINTS, VARIABLE_SLOTS)
    + fields("gradient step correction damping", np.float64, VARIABLE_SLOTS)
    # What a variable of 1 stands for. Powers of a small height would leave the range of a step.
    + fields("term_unit", np.float64, VARIABLE_SLOTS)
    + fields("kind surface", np.int64, VARIABLE_SLOTS)
    + fields("slack base_slack", np.float64, MAX_CONSTRAINTS)  # negative where broken
    + fields("active active_rows term_count", np.int64, MAX_CONSTRAINTS)
    # A quantity −s stands for the aspheric terms' part in the sag of surface s, at `term_height`.
    + fields("term_quantity", np.int64, MAX_CONSTRAINTS, MAX_TERMS)
    + fields("term_factor term_height", np.float64, MAX_CONSTRAINTS, MAX_TERMS)
    + fields("error_kind", np.int64, MAX_ERRORS)
    + fields("surfaces", SURFACE, SLOTS)
    + fields("index", np.float64, MAX_WAVELENGTHS, SLOTS)
    + fields("paraxial", np.float64, 4, SLOTS)
    + fields("radius_slopes", np.float64, SLOTS, KINDS)
    + fields("height dispersion", np.float64, SLOTS)
    + fields("highest_lane", np.int64, SLOTS)
    + fields("field_values", np.float64, MAX_FIELDS)
    + fields("image variables shape_variables constraints", np.int64)
    + fields("ray_rows rows", np.int64)  # residuals: of rays, and with those of the as-built term
    + fields("magnification object_height marginal focal_miss price")
    + fields("evaluations iterations", np.int64)  # counted, as the measure of effort
    + fields("stiffness")  # of the penalty on broken limits
    + fields("aperture")  # the fraction of pupil and field in use
    + fields("limits", LIMITS)
    + fields("sampling", SAMPLING)
    + fields("setting", SETTING)
    + fields("trial kept", CANDIDATE)
)
