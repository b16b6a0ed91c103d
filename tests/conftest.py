import subprocess
import sys
from pathlib import Path

import pytest

SHARED = Path(__file__).parents[2] / "shared"


@pytest.fixture(scope="session")
def shared():
    """The folder of outside sample files, which is not part of the repository."""
    if not SHARED.is_dir():
        pytest.skip("the sample files in ../shared are absent")
    return SHARED


@pytest.fixture(scope="session")
def command():
    """Run `lenswright` as a user does, and fail on a traceback."""

    def run(*arguments, **options):
        program = Path(sys.executable).with_name("lenswright")
        done = subprocess.run(
            [program, *map(str, arguments)], capture_output=True, text=True, **options
        )
        assert "Traceback" not in done.stderr, done.stderr
        return done

    return run
