"""One build of a lens, traced by Optiland and measured without any of our tolerancing code."""

from dataclasses import replace

import numpy as np
from known_lenses import in_optiland

from lenswright.analysis.sampling import gauss_pupil, spectrum
from lenswright.glass.glass import tabulated_glass
from lenswright.lens.paraxial import first_order
from lenswright.lens.prescription import Aperture
from lenswright.trace.rays import trace_rays


def built_in_optiland(lens, builds, number, gap, refocus):
    """Build `number`, with the thickness after surface `gap` changed by `refocus`."""
    nm = [one.nm for one in lens.wavelengths]
    thickness = builds.thickness[number].copy()
    thickness[gap] += refocus
    surfaces = []
    for s, surface in enumerate(lens.surfaces, 1):
        glass = surface.glass and tabulated_glass(
            str(s), zip(nm, surface.glass.index(nm) + builds.index[number, :, s], strict=True)
        )
        curvature = surface.curvature + builds.curvature[number, s]
        gap_after = surface.thickness + thickness[s]
        surfaces.append(replace(surface, curvature=curvature, thickness=gap_after, glass=glass))
    # The rays are given, so the aperture and the fields only have to be of a kind that it takes.
    bare = replace(lens, aperture=Aperture("entrance_pupil", 1), ray_aiming=False)
    optic = in_optiland(replace(bare, surfaces=tuple(surfaces)).with_fields([0], "angle"))
    for s in range(1, len(surfaces) + 1):
        frame, (x, y) = optic.surfaces[s].geometry.cs, builds.tilt[number, s]
        frame.x, frame.y = builds.decenter[number, s]
        frame.rx, frame.ry = -np.arctan2(y, np.hypot(1, x)), np.arctan(x)
    return optic, thickness[0]


def traced(optic, points, headings, microns, last=None):
    """Optiland's rays on surface `last`, in its coordinates. By default that is the image."""
    from optiland.rays import RealRays

    columns = (*points.T, *headings.T, np.ones(len(points)), microns)
    rays = RealRays(*(column.copy() for column in columns))
    for surface in list(optic.surfaces)[1 : last and last + 1]:
        surface.trace(rays, record=False)
    if last:
        optic.surfaces[last].geometry.cs.localize(rays)
    return rays


def aimed_in_optiland(optic, lens, points, headings, microns, goals):
    """The rays that meet these points of the stop, by Newton's method on Optiland's traces."""
    across = np.cross(headings, [0.6, 0.8, 0.01])
    across /= np.linalg.norm(across, axis=-1, keepdims=True)
    axes = np.stack([across, np.cross(headings, across)], axis=1)

    def moved(steps):
        change = np.einsum("rk,rkc->rc", steps, axes)
        if np.isinf(lens.object_distance):
            return points + change, headings
        return points, (headings + change) / np.linalg.norm(headings + change, axis=-1)[:, None]

    def miss(steps):
        rays = traced(optic, *moved(steps), microns, lens.stop)
        return np.column_stack([rays.x, rays.y]) - goals

    steps = np.zeros((len(points), 2))
    first = miss(steps)
    slopes = np.stack([(miss(steps + 1e-6 * unit) - first) / 1e-6 for unit in np.eye(2)], axis=-1)
    for _ in range(4):
        steps -= np.linalg.solve(slopes, miss(steps)[..., None])[..., 0]
    return moved(steps)


def measured_in_optiland(lens, builds, number, gap, refocus, rings=8, aimed=True):
    """The RMS wavefront in waves and spot in µm, over four sides of each field of a flat image."""
    optic, object_shift = built_in_optiland(lens, builds, number, gap, refocus)
    x, y, area = gauss_pupil(rings, half=False)
    nominal = trace_rays(lens, np.append(0, x), np.append(0, y), hits=True).hits
    turns = np.array([1, 1j, -1, -1j])[:, None, None, None]

    def on_four_sides(x, y, z):
        across = (x + 1j * y) * turns
        return np.stack(np.broadcast_arrays(across.real, across.imag, z), -1).reshape(-1, 3)

    points = on_four_sides(nominal.x[0], nominal.y[0], nominal.z[0] - object_shift)
    headings = on_four_sides(nominal.cos_x[0], nominal.cos_y[0], nominal.cos_z[0])
    lengths, weights = spectrum(lens)
    microns = np.broadcast_to(1e3 * lengths[:, None], (4, *nominal.x[0].shape)).ravel()
    if aimed and lens.ray_aiming:
        goals = on_four_sides(nominal.x[lens.stop], nominal.y[lens.stop], 0.0)[:, :2]
        points, headings = aimed_in_optiland(optic, lens, points, headings, microns, goals)
    rays = traced(optic, points, headings, microns)
    if np.isnan(rays.opd).any():
        return np.full(2, np.nan)
    shape = (-1, *nominal.x.shape[2:])  # (field point, wavelength, ray)
    hits = np.stack([rays.x, rays.y, rays.z], -1).reshape(*shape, 3)
    directions = np.stack([rays.L, rays.M, rays.N], -1).reshape(*shape, 3)
    index = np.array([lens.indices(one.nm)[-1] for one in lens.wavelengths])[:, None]
    pupil = first_order(lens).exit_pupil_position - (refocus if gap == len(lens.surfaces) else 0)
    squares = []
    for hit, direction, path in zip(hits, directions, rays.opd.reshape(shape), strict=True):
        centre = hit[0, 0]  # of the primary wavelength's chief ray
        radius = np.linalg.norm([*centre[:2], pupil])
        offset, direction = hit[:, 1:] - centre, direction[:, 1:]
        ahead = (offset * direction).sum(-1)
        back = -ahead + np.sign(pupil) * np.sqrt(ahead**2 - (offset**2).sum(-1) + radius**2)
        on_sphere = index[..., None] * (offset + back[..., None] * direction) / radius
        waves = (path[:, 1:] + index * back - path[:, :1]) / lengths[:, None]
        # Fit one shift of the image for all wavelengths, and a piston for each.
        pistons = np.repeat(np.eye(len(lengths)), len(area), axis=0)
        terms = np.hstack([(on_sphere[..., :2] / lengths[:, None, None]).reshape(-1, 2), pistons])
        root = np.sqrt(np.outer(weights, area)).ravel()
        terms, waves = terms * root[:, None], waves.ravel() * root
        left = np.sum((waves - terms @ np.linalg.lstsq(terms, waves)[0]) ** 2)
        landing = offset[..., :2].reshape(-1, 2)
        squares.append([left, root**2 @ ((landing - root**2 @ landing) ** 2).sum(-1) * 1e6])
    shares = np.tile([field.weight for field in lens.fields], len(turns))
    return np.sqrt(np.average(squares, axis=0, weights=shares))
