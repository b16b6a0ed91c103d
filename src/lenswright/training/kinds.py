"""From a recipe's TOML file to the object that trains it."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from lenswright.errors import FileError, InputError
from lenswright.files import PathLike
from lenswright.inputs import read_toml
from lenswright.training.doublets import DoubletRecipe, DoubletSettings
from lenswright.training.general import General, GeneralSettings
from lenswright.training.objectives import Objectives, ObjectiveSettings
from lenswright.training.recipe import Recipe, Settings

SHIPPED = Path(__file__).with_name("recipes")
KINDS: dict[str, tuple[type[Settings], Callable[[Any, Path | None], Recipe]]] = {
    "doublets": (DoubletSettings, DoubletRecipe),
    "general": (GeneralSettings, General),
    "objectives": (ObjectiveSettings, Objectives),
}


def load_recipe(recipe: PathLike, references: PathLike | None = None, **changes: Any) -> Recipe:
    """From a TOML file or the name of a shipped recipe. `changes` replace keys of the file."""
    shipped = {path.stem: path for path in sorted(SHIPPED.glob("*.toml"))}
    path = Path(recipe)
    if not path.is_file():
        if str(recipe).lower() not in shipped:
            raise FileError(f"{recipe} is neither a file nor a recipe: {', '.join(shipped)}.")
        path = shipped[str(recipe).lower()]
    values = read_toml(path)
    kind = next((str(values.pop(k)).lower() for k in list(values) if k.lower() == "kind"), None)
    if kind not in KINDS:
        raise InputError(f"{path}: a recipe needs a kind, which is one of {', '.join(KINDS)}.")
    settings_type, build = KINDS[kind]
    kept = {key: value for key, value in values.items() if key.lower() not in changes}
    try:
        settings = settings_type(kind=kind, **kept, **changes)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    named = path.parent / settings.references if settings.references else None
    return build(settings, Path(references) if references else named)
