"""From the glass that a lens file names to the glass that it means."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from lenswright.errors import GlassError
from lenswright.glass.catalog import Catalog
from lenswright.glass.glass import Glass, model_glass

PLACEHOLDER_ND = 1.5  # what Zemax writes beside a name that it has looked up itself
# CODE V keeps crystals and plastics in one catalog, some under names of its own.
_SPECIAL_MAKERS = ("misc", "infrared")
_SPECIAL_NAMES = {"CAFL": "CAF2"}
# The digits of nd − 1, then those of Vd / 100: 517.642, 516800.641700 or 517642.
_CODE = re.compile(r"(\d{3,12})\.(\d{1,12})|(\d{3})(\d{3})", re.ASCII)


@dataclass(frozen=True)
class GlassName:
    """A glass as a file names it, with the nd and Vd that stand beside the name."""

    name: str
    maker: str = ""
    nd: float = 0.0
    vd: float = 0.0
    offsets: tuple[float, float] = (0.0, 0.0)  # added to the named glass's nd and Vd

    @property
    def has_data(self) -> bool:
        return 1.2 < self.nd < 4.5 and self.nd != PLACEHOLDER_ND and 5 < self.vd < 150


def coded_glass(word: str) -> Glass | None:
    """The model glass of a code such as 517642, if the word is one."""
    if not (code := _CODE.fullmatch(word)):
        return None
    nd, vd = (digits for digits in code.groups() if digits)
    return model_glass(float(f"1.{nd}"), float(f"0.{vd}e2"))


def compact(name: str) -> str:
    """A name as CODE V spells it, and as data sheets do but for spaces: N-BK7 is NBK7."""
    return re.sub(r"[-\s]", "", name).upper()


@dataclass
class GlassFinder:
    """Looks up one file's glass, and collects a note for everything that it had to assume."""

    catalog: Catalog
    listed: Sequence[str] = ()  # the catalogs that the file lists, in its order
    hyphens_optional: bool = False
    notes: list[str] = field(default_factory=list)

    def find(self, wanted: GlassName) -> Glass:
        glass = self._named(wanted)
        if not any(wanted.offsets):
            return glass
        self.notes.append(f"{glass} has offsets to its nd and Vd, so it is read as a model glass.")
        return model_glass(glass.nd + wanted.offsets[0], glass.vd + wanted.offsets[1], glass.dpgf)

    def _named(self, wanted: GlassName) -> Glass:
        name, listed = wanted.name, [wanted.maker] if wanted.maker else self.listed
        if wanted.maker.lower() == "special":
            name, listed = _SPECIAL_NAMES.get(name.upper(), name), _SPECIAL_MAKERS
        makers = [maker for catalog in listed for maker in self._makers_of(catalog)]
        if found := self._lookup(name, makers):
            # Only a file's own record of nd and Vd outweighs the order of its catalogs.
            return next((glass for glass in found if _is_same(glass, wanted, 1e-5)), found[0])
        if "sumita" in makers and (found := self._lookup(f"K-{name}", ["sumita"])):
            self.notes.append(f"{name} is read as {found[0]}, Sumita's present name for it.")
            return found[0]
        # A maker that we hold and that is named for this very glass leaves no other choice.
        elsewhere = [] if wanted.maker and makers else self._lookup(name, self.catalog.makers)
        return self._unlisted(wanted, elsewhere, listed)

    def _unlisted(self, wanted: GlassName, found: list[Glass], listed: Sequence[str]) -> Glass:
        if wanted.has_data:
            found = [glass for glass in found if _is_same(glass, wanted, 2e-4)]
        rivals = [glass for glass in found if not _is_same(glass, found[0], 5e-4)]
        given = [glass for glass in found if glass.maker in self.catalog.added_makers]
        if found and (given or not (rivals and listed)):
            if listed or rivals:
                why = "is in none of the file's catalogs" if listed else "differs between makers"
                self.notes.append(f"{wanted.name} {why}, and is read as {found[0]}.")
            return found[0]
        if wanted.has_data:
            self.notes.append(
                f"The glass {wanted.name} is unknown, and is read as a model glass with the file's "
                f"nd = {wanted.nd:g} and Vd = {wanted.vd:g}. --catalog can supply the real one."
            )
            return model_glass(wanted.nd, wanted.vd, name=wanted.name)
        where = f" in {' '.join(listed).upper():.200}" if listed else ""
        others = " and ".join(f"{g.maker} (nd = {g.nd:.4f})" for g in (*found[:1], *rivals[:1]))
        raise GlassError(
            f"The glass '{wanted.name:.60}' is unknown{where}, and the file gives no nd and Vd for "
            "it. Pass its catalog with --catalog MAKER.agf."
            + (f" Or name its maker in the file: {others} both use the name." if others else "")
        )

    def _makers_of(self, catalog: str) -> list[str]:
        """The maker of this name, then the one in a dated copy's name such as OHARA_2021."""
        name = catalog.lower().removesuffix(".agf")
        words = re.findall(r"[a-z]+", name)
        held = self.catalog.makers
        given = [
            maker for maker in self.catalog.added_makers if name in re.findall(r"[a-z]+", maker)
        ]
        return [maker for maker in dict.fromkeys((*given, name, *words)) if maker in held]

    def _lookup(self, name: str, makers: Sequence[str]) -> list[Glass]:
        found = self.catalog.find(name, makers) if makers else []
        if found or not self.hyphens_optional:
            return found
        wanted = compact(name)
        return [
            glass
            for maker in makers
            for known in self.catalog.names(maker)
            if known.replace("-", "") == wanted
            for glass in self.catalog.find(known, [maker])
        ]


def _is_same(glass: Glass, other: Glass | GlassName, nd_tolerance: float) -> bool:
    """Vd is stated to fewer digits, so it gets a tolerance to match."""
    vd_tolerance = max(0.06, 1000 * nd_tolerance)
    return abs(glass.nd - other.nd) <= nd_tolerance and abs(glass.vd - other.vd) <= vd_tolerance
