"""One ray at one surface, and the adjoint of that step. Each argument is a number or a pack."""

from math import sqrt
from typing import TypeAlias

from lenswright.arrays import Floats
from lenswright.compiled import inline, inner
from lenswright.simd import Pack, at_least, largest, load

Vector: TypeAlias = tuple[Pack, Pack, Pack]
Terms: TypeAlias = tuple[Pack, Pack, Pack, Pack, Pack, Pack, Pack]

_ON_SURFACE_MM = 1e-11
_NEWTON_STEPS = 30


@inline
def dot(a: Vector, b: Vector) -> Pack:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inline
def along(point: Vector, distance: Pack, direction: Vector) -> Vector:
    return (
        point[0] + distance * direction[0],
        point[1] + distance * direction[1],
        point[2] + distance * direction[2],
    )


@inline
def scaled(factor: Pack, a: Vector) -> Vector:
    return factor * a[0], factor * a[1], factor * a[2]


@inline
def sphere_normal(c: float, point: Vector) -> Vector:
    return -c * point[0], -c * point[1], 1.0 - c * point[2]


@inline
def approach_sphere(c: float, point: Vector, direction: Vector) -> tuple[Pack, Pack, Pack]:
    """The distance to the ray's point nearest the vertex, the surface function there, and cos² I.

    From that point the intersection is well conditioned, even inside a ball lens.
    """
    lead = -dot(point, direction)
    near = along(point, lead, direction)
    f = c * dot(near, near) - 2.0 * near[2]
    return lead, f, direction[2] * direction[2] - c * f


@inline
def reach_sphere(
    c: float, point: Vector, direction: Vector, lead: Pack, f: Pack, cos_in: Pack
) -> tuple[Pack, Vector, Vector, Pack]:
    distance = lead + f / (direction[2] + cos_in)  # this root stays finite on a flat surface
    hit = along(point, distance, direction)
    return distance, hit, sphere_normal(c, hit), cos_in


@inline
def meet_sphere(c: float, point: Vector, direction: Vector) -> tuple[Pack, Vector, Vector, Pack]:
    """The distance to the surface, the point and normal there, and the cosine of incidence."""
    lead, f, square = approach_sphere(c, point, direction)
    return reach_sphere(c, point, direction, lead, f, sqrt(square))


@inline
def _coefficient(asphere: Floats, power: int) -> Pack:
    if asphere.ndim == 1:
        return asphere[power - 1]
    return load(asphere[power - 1], 0)


@inline
def profile(c: Pack, k: Pack, asphere: Floats, powers: int, r2: Pack) -> tuple[Pack, Pack, Pack]:
    """The sag at r², its slope over r, and a number that is negative past the conic's rim.

    `asphere` holds the coefficients of r, r² and so on, as numbers or as rows of one pack.
    """
    r, inside = sqrt(r2 + 1e-200), 1.0 - (1.0 + k) * c * c * r2
    root = sqrt(at_least(inside, 1e-12))
    terms = slope = 0.0 * r
    for power in range(powers, 0, -1):
        coefficient = _coefficient(asphere, power)
        terms, slope = terms * r + coefficient, slope * r + power * coefficient
    return c * r2 / (1.0 + root) + terms * r, c / root + slope / r, inside


@inner
def meet_asphere(
    c: Pack, k: Pack, asphere: Floats, powers: int, point: Vector, direction: Vector
) -> tuple[Pack, Vector, Vector, Pack]:
    """As `meet_sphere`, for packs, by Newton's method from the conic."""
    lead = -dot(point, direction)
    near = along(point, lead, direction)
    f = c * (dot(near, near) + k * near[2] * near[2]) - 2.0 * near[2]
    g = direction[2] * (1.0 - c * k * near[2])
    square = g * g - c * (1.0 + k * direction[2] * direction[2]) * f
    rest = f / (g + sqrt(at_least(square, 0.0)))  # a ray can miss the conic and meet the asphere
    for _ in range(_NEWTON_STEPS):
        hit = along(near, rest, direction)
        sag, lean, inside = profile(c, k, asphere, powers, hit[0] * hit[0] + hit[1] * hit[1])
        gradient = (-lean * hit[0], -lean * hit[1], 0.0 * lean + 1.0)
        miss = sag - hit[2]
        if not largest(abs(miss)) > _ON_SURFACE_MM:
            break
        rest = rest + miss / dot(gradient, direction)
    normal = scaled(1.0 / sqrt(dot(gradient, gradient)), gradient)
    cos_in = dot(normal, direction)
    # NaN where the ray is not on the surface, is past its rim, or meets it from behind.
    failed = 0.0 * (sqrt(100 * _ON_SURFACE_MM - abs(miss)) + sqrt(inside) + sqrt(cos_in))
    return lead + rest + failed, along(hit, failed, direction), normal, cos_in + failed


@inline
def refract(mu: float, direction: Vector, normal: Vector, cos_in: Pack) -> tuple[Vector, Pack]:
    """The new direction and the cosine of refraction, for the index ratio mu = n/n′."""
    cos_out = sqrt((1.0 - mu * mu) + mu * mu * (cos_in * cos_in))
    return along(scaled(mu, direction), cos_out - mu * cos_in, normal), cos_out


@inline
def adjoint_terms(
    c: float, before: float, after: float, hit: Vector, outgoing: Vector, travel: Vector
) -> Terms:
    """What `adjoint_step` needs of a ray, whichever quantity is differentiated.

    `before` and `after` are the indices. `travel` is the distance and both cosines.
    """
    distance, cos_in, cos_out = travel
    inverse, g = 1.0 / (cos_in * cos_out), after * cos_out - before * cos_in
    half_square, reduced = 0.5 * dot(hit, hit), distance * (1.0 / before)
    return inverse * cos_out, inverse * cos_in, g, c * g, half_square, dot(hit, outgoing), reduced


@inline
def adjoint_step(
    c: float,
    before: float,
    after: float,
    ray: tuple[Vector, Vector, Vector],
    terms: Terms,
    by_point: Vector,
    by_momentum: Vector,
    by_next_ratio: Pack,
) -> tuple[Vector, Vector, Pack, Pack]:
    """Carry derivatives by the outgoing ray back to the incoming one, the curvature and ln n/n′.

    `ray` is the incoming direction, the hit and the outgoing direction. A momentum is a direction
    times its index. The algebra is arranged so that the dot products do not wait for each other.
    """
    incoming, hit, outgoing = ray
    sec_in, sec_out, g, power, half_square, hit_along, reduced = terms
    moment = dot(hit, by_momentum)
    k = (by_momentum[2] - c * moment) * sec_out
    by_ratio = by_next_ratio - after * k
    a = (dot(by_point, incoming) - power * by_ratio * (1.0 / before)) * sec_in
    w = along(by_momentum, -k, outgoing)
    by_start = along(along((by_point[0], by_point[1], by_point[2] - a), -power, w), a * c, hit)
    by_curvature = a * half_square - g * (moment - k * hit_along)
    return by_start, along(w, reduced, by_start), by_curvature, by_ratio


@inline
def sphere_adjoint(
    c: float,
    mu: float,
    incoming: Vector,
    hit: Vector,
    outgoing: Vector,
    travel: Vector,
    by_point: Vector,
    by_direction: Vector,
) -> tuple[Vector, Vector, Pack, Pack]:
    """Carry derivatives by the outgoing ray back to the incoming one, the curvature and ln mu.

    `travel` is the distance and the cosines of incidence and refraction.
    """
    terms = adjoint_terms(c, mu, 1.0, hit, outgoing, travel)
    ray, by_next_ratio = (incoming, hit, outgoing), dot(by_direction, outgoing)
    by_start, by_momentum, by_curvature, by_ratio = adjoint_step(
        c, mu, 1.0, ray, terms, by_point, by_direction, by_next_ratio
    )
    return by_start, scaled(mu, by_momentum), by_curvature, by_ratio
