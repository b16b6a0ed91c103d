"""The card that says how a network was trained and how well it does."""

import json
import textwrap
from typing import Any


def card(about: dict[str, Any]) -> str:
    """Markdown, from a stored network's metadata."""
    recipe = about["recipe"]
    device = "a GPU" if about["device"] == "cuda" else "the CPU"
    lines = [
        f"# Network for {recipe['kind']}",
        "",
        f"`lenswright train` of Lenswright {about['lenswright']} made it on {device}, "
        f"in {recipe['steps']:,} steps",
        f"from seed {recipe['seed']}. That took {about['cpu_seconds'] / 60:.1f} CPU minutes.",
        "",
        "## Scores",
        "",
        "| Figure | Value |",
        "|---|---|",
        *(f"| {name} | {value:.5g} |" for name, value in sorted(about["scores"].items())),
        "",
        "## Data",
        "",
    ]
    for name, value in sorted(about["data"].items()):
        shown = ", ".join(map(str, value)) if isinstance(value, list) else value
        text = f"- {name}: {shown or 'none'}"
        lines += textwrap.wrap(text, 100, subsequent_indent="  ", break_on_hyphens=False)
    settings = [f"{k} = {json.dumps(v)}" for k, v in sorted(recipe.items()) if v is not None]
    return "\n".join([*lines, "", "## Recipe", "", "```toml", *settings, "```", ""])
