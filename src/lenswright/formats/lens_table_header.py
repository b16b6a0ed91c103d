"""The header of a typed prescription: what each column holds."""

import re

from lenswright.errors import FileError
from lenswright.formats.lens_table_settings import UNITS_MM, Settings
from lenswright.formats.tables import Row, Table

BRACKETS = re.compile(r"[(\[]([^()\[\]]*)[)\]]")
_AT_E_LINE = re.compile(r"[(\[]\s*(at )?(e\W?line|[nv\u03bd]?e|546[.,\d]*\s*(nm)?)\s*[)\]]")
# Column titles, without letter case, blanks, punctuation and units. The longer ones come first.
_TITLES = {
    "semi_diameter": r"(clear|effective)?(semidia(meter)?|semiaperture|halfdiameter)|"
    r"(clear|effective|aperture)radius|sd",
    "diameter": r"(clear|effective|outer)?dia(meter)?|clearaperture|ca",
    "surface": r"surf(ace)?(number|no|nr)?|number|no|nr|#|s|i",
    "radius": r"(curvature)?radius(ofcurvature)?|radii|rdy|ri?",
    "curvature": r"curvature|curv|cuy|c",
    "thickness": r"(axial|surface|center|centre)?(thickness|distance|spacing|separation)|"
    r"thick|thi|di?|t",
    "nd": r"(refractive)?index(ofrefraction)?(nd)?|ndi?|ni?",
    "vd": r"abbes?(number|no)?([v\u03bd]d)?|[v\u03bd]d?i?|nud?",
    "glass": r"(glass|material)(name|type)?|medium",
    "conic": r"conic(constant)?|k",
    "term": r"a\d{1,2}",
    "comment": r"comments?|notes?|remarks?|label",
}


def column_titles(row: Row, table: Table, settings: Settings) -> list[str]:
    """The columns that this row names, or none if it is not the header."""
    text = "\t".join(row.cells).lower()
    cells = [
        re.sub(r"[\W_]|(?<=[\W_])mm$", "", cell.replace("#", "no"))
        for cell in BRACKETS.sub("", text).split("\t")
    ]
    by_blanks = table.notation.separator == " "
    cells = [cell for cell in cells if cell or not by_blanks]
    titles: list[str] = []
    unknown = []
    while cells and len(cells) < 100:
        # Between blanks, a title of up to three words has fallen into several cells.
        for count in (3, 2, 1) if by_blanks else (1,):
            words = "".join(cells[:count])
            is_whole = count == 1 or len(cells[0]) > 2
            title = next((t for t, form in _TITLES.items() if re.fullmatch(form, words)), "")
            if title and is_whole:
                break
        unknown += [words] if words and not title else []
        titles.append(words if title == "term" else title or ("comment" if titles else "surface"))
        del cells[:count]
    if "thickness" not in titles or not {"radius", "curvature"} & set(titles):
        return []
    if twice := [t for t in titles if t != "comment" and titles.count(t) > 1]:
        raise FileError(f"Line {row.line}: two columns hold the {twice[0]}. Keep one.")
    if _AT_E_LINE.search(text) or ("ne" in unknown and not {"nd", "glass"} & set(titles)):
        raise FileError(
            f"Line {row.line}: the glass data are for the e line. Give nd and Vd, or glass names."
        )
    if unknown:
        settings.draft.notes.append(f"Columns left out: {', '.join(unknown):.200}.")
    for unit in BRACKETS.findall(text):
        if (name := unit.strip().removeprefix("1/")) in UNITS_MM:
            settings.declare_unit(name, row.line)
    return titles
