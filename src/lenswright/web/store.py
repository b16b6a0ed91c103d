"""Uploads and result files, in a temporary folder. Requests name them by id, never by path."""

import os
import re
import secrets
import shutil
import threading
from collections import OrderedDict
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

from lenswright.web.bounds import Bounds, Refusal

_NAME_BYTES = 120
_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d) *(\.|$)", re.IGNORECASE)


@dataclass
class StoredFile:
    id: str
    path: Path
    size: int
    whole: bool = False


class FileStore:
    """When it is full, the files go that have lain unused the longest, but none `in_use`."""

    def __init__(self, folder: Path, bounds: Bounds, in_use: Callable[[], Collection[str]]) -> None:
        self.folder, self._bounds, self._in_use = folder, bounds, in_use
        self._files: OrderedDict[str, StoredFile] = OrderedDict()
        self._lock = threading.Lock()
        self._prefix = re.compile(rf"{re.escape(str(folder) + os.sep)}\w+{re.escape(os.sep)}")

    @contextmanager
    def adding(self, name: str, size: int = 0) -> Iterator[StoredFile]:
        """A place to write a file of about `size` bytes. It is kept if the block ends well."""
        key = secrets.token_hex(12)
        file = StoredFile(key, self.folder / key / safe_name(name), size)
        with self._lock:
            self._make_room(size)
            self._files[key] = file
        try:
            file.path.parent.mkdir()
            yield file
            file.size, file.whole = file.path.stat().st_size, True
        except OSError as error:
            raise Refusal(507, f"Cannot store {file.path.name}: {error.strerror}.") from None
        finally:
            if not file.whole:
                with self._lock:
                    self._remove(file)

    def path(self, key: str) -> Path:
        with self._lock:
            if not (file := self._files.get(key)) or not file.whole:
                raise Refusal(
                    404,
                    "The server does not hold that file. It keeps the latest "
                    f"{self._bounds.store_mb:,} MB until it is closed. Add the file again.",
                )
            self._files.move_to_end(key)
            return file.path

    def without_folders(self, text: str) -> str:
        """A message or report that names each file as its owner does."""
        return self._prefix.sub("", text)

    def _make_room(self, size: int) -> None:
        bounds, held = self._bounds, self._in_use()
        excess = sum(file.size for file in self._files.values()) + size - 1e6 * bounds.store_mb
        spare = (file for file in list(self._files.values()) if file.whole and file.id not in held)
        leaving: list[StoredFile] = []
        while excess > 0 or len(self._files) - len(leaving) >= bounds.files:
            if not (file := next(spare, None)):
                raise Refusal(
                    429,
                    f"The server holds up to {bounds.store_mb:,} MB in {bounds.files:,} files, and "
                    "those in use leave no room. Try again when the running jobs have ended.",
                )
            leaving.append(file)
            excess -= file.size
        for file in leaving:
            self._remove(file)

    def _remove(self, file: StoredFile) -> None:
        del self._files[file.id]
        shutil.rmtree(file.path.parent, ignore_errors=True)


def safe_name(name: str) -> str:
    """A plain file name on any system. Readers go by its extension, and a stack by its number."""
    plain = re.sub(r"[^\w .,+=()-]", "_", PureWindowsPath(name).name)
    plain = plain.encode()[-_NAME_BYTES:].decode(errors="ignore").strip(" .")
    return f"_{plain}" if not plain or _DEVICE.match(plain) else plain
