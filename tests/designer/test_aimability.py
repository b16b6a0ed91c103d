from lenswright import Aperture, Lens, Surface, bundled
from lenswright.designer.aimability import is_easy_to_aim

# One of our own wide angles. Optiland 0.6.3, stepping from the axis to 17.5°, settles on a chief
# ray that passes 38 mm from the axis of a 14 mm element.
WIDE_ANGLE = [
    (113.89, 5.0095, "N-FK58"),
    (-258.66, 0.8807, None),
    (35.36, 1.2, "N-LAK7"),
    (18.26, 8.8878, None),
    (-54.75, 1.2, "N-SF5"),
    (21.84, 13.1963, None),
    (74.28, 4.8499, "N-LASF46B"),
    (-75.39, 15.1376, None),
    (22.56, 8.8762, "N-SF57"),
    (11.02, 0.2606, None),
    (11.19, 9.2955, "N-F2"),
    (11.22, 3.1868, "N-PK52A"),
    (-26.73, 38.0096, None),
]


def test_a_false_chief_ray_is_found_only_where_the_field_reaches_it():
    surfaces = [Surface(1 / r, t, name and bundled().get(name)) for r, t, name in WIDE_ANGLE]
    lens = Lens(tuple(surfaces), Aperture("entrance_pupil", 6), stop=12)
    assert not is_easy_to_aim(lens.with_fields([0, 35]))
    assert is_easy_to_aim(lens.with_fields([0, 5]))
