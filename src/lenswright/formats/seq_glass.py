"""Glass as CODE V sequence files write it: by name, by code, or from a private catalog."""

from dataclasses import dataclass, field

from lenswright.errors import FileError, GlassError
from lenswright.formats.glass_names import GlassName, coded_glass
from lenswright.formats.numerals import number
from lenswright.formats.seq_commands import Command
from lenswright.glass.catalog import bundled
from lenswright.glass.dispersion import EXTENDED
from lenswright.glass.glass import ANY_WAVELENGTH_NM, Glass, model_glass, tabulated_glass
from lenswright.lens.prescription import MAX_WAVELENGTHS

_LAURENT_TERMS = 8


@dataclass
class PrivateCatalog:
    """The glass between PRV and END. An entry is read only if the lens uses it."""

    wavelengths_nm: list[float] = field(default_factory=list)
    entries: dict[str, tuple[list[float], list[str]]] = field(default_factory=dict)

    def read(self, command: Command) -> None:
        if command.name == "PWL":
            if len(command.words) > MAX_WAVELENGTHS:
                raise FileError(f"PWL takes at most {MAX_WAVELENGTHS} wavelengths.")
            self.wavelengths_nm = [number(word) for word in command.words]
        elif command.name[0] in "'\"":
            self.entries[command.name.strip("'\"")] = (self.wavelengths_nm, command.words)

    def glass(self, word: str) -> Glass | GlassName | None:
        """What the word in a surface's glass column stands for."""
        name = word.strip("'\"")
        if name in self.entries:
            return self._private(name)
        if name.upper() in ("", "AIR"):
            return None
        if coded := coded_glass(name):
            return coded
        if ":" in name:
            nd, _, vd = name.partition(":")
            return model_glass(number(nd), number(vd))
        bare, _, maker = name.rpartition("_")
        # An underscore sets off the maker, except in a name such as F_SILICA.
        return GlassName(bare, maker) if bare and not bundled().find(name) else GlassName(name)

    def _private(self, name: str) -> Glass:
        wavelengths_nm, words = self.entries[name]
        kind = words[0].upper() if words and words[0].isalpha() else ""
        if kind in ("LAU", "GML"):
            terms = [number(word) for word in words[1:]]
            if not any(terms[_LAURENT_TERMS:]):
                series = tuple(terms[:_LAURENT_TERMS])
                glass = Glass(name, "", 1.0, 0.0, EXTENDED, series, ANY_WAVELENGTH_NM)
                return glass.with_computed_nd_vd()
        if kind:
            raise GlassError(
                f"The private glass '{name:.40}' uses the formula {kind:.20}, which is not read. "
                "List its indices under PWL instead."
            )
        if not words or len(words) != len(wavelengths_nm):
            raise FileError(f"The private glass '{name:.40}' needs one index for each PWL value.")
        return tabulated_glass(name, zip(wavelengths_nm, map(number, words), strict=True))
