"""What an improvement must leave as it is, as users write it."""

import re
from collections.abc import Iterable
from itertools import pairwise

from lenswright.errors import InputError
from lenswright.improver.stripping import Stripped
from lenswright.lens.prescription import Lens
from lenswright.optimize.layout import LOCKED_CURVATURE, LOCKED_GLASS, LOCKED_THICKNESS

WHOLE = LOCKED_CURVATURE | LOCKED_THICKNESS | LOCKED_GLASS
_KINDS = {
    word: words[0]
    for words in (
        ["r", "radius", "radii", "curvature", "curvatures", "c"],
        ["t", "thickness", "thicknesses", "gap", "gaps"],
        ["g", "glass", "glasses", "material", "materials"],
        ["e", "element", "elements", "lens", "lenses"],
        ["s", "surface", "surfaces"],
    )
    for word in words
}
_BITS = {"r": LOCKED_CURVATURE, "t": LOCKED_THICKNESS, "g": LOCKED_GLASS, "s": WHOLE}
_TOKEN = re.compile(
    r"(?P<first>\d{1,6})(?:\s*(?:-|–|\.\.|to)\s*(?:[rtges]\s*)?(?P<last>\d{1,6}))?"
    r"|(?P<word>[a-z]+)|[\s,;:=#]+|(?P<other>.)"
)
_HELP = (
    "Write r3 for the radius of surface 3, t4 for the thickness after surface 4, g2 for the glass "
    "after surface 2, e1 for the whole first element, a range as r1-4, or glass for all glass."
)


def read_locks(items: str | Iterable[str], lens: Lens) -> dict[int, int]:
    """The bits of each locked surface, by its number. The object's distance is t0."""
    elements, locks = _elements(lens), dict[int, int]()
    for item in [items] if isinstance(items, str) else items:
        for kind, numbers in _parsed(str(item)):
            count = len(elements) if kind == "e" else len(lens.surfaces)
            for number in numbers or range(1, count + 1):
                if not (kind != "t") <= number <= count:
                    what = "element" if kind == "e" else "surface"
                    raise InputError(
                        f"The lock '{item}' names {what} {number}, but the lens's {what}s run "
                        f"from 1 to {count}."
                    )
                if kind == "g" and numbers and len(numbers) == 1 and not lens.media[number]:
                    raise InputError(
                        f"The lock '{item}' names no glass: air follows surface {number}. Glass "
                        f"follows {', '.join(str(front) for front, _ in elements)}."
                    )
                front, back = elements[number - 1] if kind == "e" else (number, number + 1)
                bits = dict.fromkeys(range(front, back), _BITS.get(kind, WHOLE))
                bits |= {back: LOCKED_CURVATURE} if kind == "e" else {}
                locks |= {s: locks.get(s, 0) | new for s, new in bits.items()}
    return locks


def stripped_locks(locks: dict[int, int], stripped: Stripped) -> list[int]:
    """For each surface of the stripped lens. A lock on a piece of a gap holds the whole gap."""
    bits, places, numbers = [], stripped.places, stripped.numbers
    for surface, (a, b) in enumerate(pairwise([*places, len(numbers)])):
        own = 0
        for number in range(numbers[a - 1] + 1 if a else 1, numbers[a] + 1):  # with its cement
            own |= locks.get(number, 0) & LOCKED_CURVATURE
        for number in numbers[a:b]:
            own |= locks.get(number, 0) & ~LOCKED_CURVATURE
        before, after = stripped.lens.media[surface : surface + 2]
        own &= ~(LOCKED_GLASS * (not after) | LOCKED_CURVATURE * (before == after))
        bits.append(own)
    return bits


def _elements(lens: Lens) -> list[tuple[int, int]]:
    """The front and back surface of each, as `Lens.elements` counts them."""
    media = lens.media
    faces = [s for s in range(1, len(media)) if media[s] != media[s - 1]]
    return [(front, back) for front, back in pairwise(faces) if media[front]]


def _parsed(item: str) -> list[tuple[str, range | None]]:
    """Kinds, each with its numbers, or None for all."""
    found: list[tuple[str, range | None]] = []
    for token in _TOKEN.finditer(item.lower()):
        if token["word"] in ("all", "every", "and"):
            continue
        if token["word"] in _KINDS:
            found.append((_KINDS[token["word"]], None))
        elif token["first"] and found:
            low, high = sorted(map(int, (token["first"], token["last"] or token["first"])))
            kind, earlier = found[-1]
            found[len(found) - (earlier is None) :] = [(kind, range(low, high + 1))]
        elif token.lastgroup:
            found = []
            break
    if not found:
        raise InputError(f"'{item:.60}' is not a lock. {_HELP}")
    return found
