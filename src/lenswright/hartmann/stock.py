"""The published method: name a lens's stock power from the spacing of its five large spots."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self, TypeAlias

import cv2
import numpy as np

from lenswright.arrays import Floats, Ints
from lenswright.errors import FileError, InputError, LenswrightError, MeasurementError
from lenswright.files import PathLike, read_text, write_file
from lenswright.formats.images import image_files
from lenswright.hartmann.frames import Frame, in_parallel, load_frame

Method: TypeAlias = Literal["svm", "knn"]

METHODS: tuple[Method, ...] = ("svm", "knn")
MIN_FRAMES, MAX_FRAMES, MAX_CLASSES = 4, 100_000, 500
_FORMAT, _VERSION = "lenswright-stock-classifier", 1


@dataclass(frozen=True)
class Markers:
    """The mean of the four distances between the outer large spots, and how unequal they are."""

    distance_px: float
    skew: float


@dataclass(frozen=True)
class Score:
    """A method's mean cross-validated F1, and its counts (true, named) on the held-out 30%."""

    f1: float
    folds: int
    confusion: Ints


@dataclass(frozen=True)
class StockMatch:
    label: str
    distance_px: float
    flags: tuple[str, ...]


def find_markers(frame: Frame) -> Markers:
    """5 × 5 median, Otsu's threshold, the five largest spots, and their weighted centroids."""
    image = load_frame(frame)
    if image.dtype == np.float32:
        image = (65535 * (image - image.min()) / max(np.ptp(image), 1e-30)).astype(np.uint16)
    grey = cv2.medianBlur(image, 5)
    lit = cv2.threshold(grey, 0, 1, cv2.THRESH_BINARY | cv2.THRESH_OTSU)[1].astype(np.uint8)
    # Diffraction can cut a spot into rings, so each counts with all that its outline holds.
    outlines = cv2.findContours(lit, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    largest = sorted(outlines, key=cv2.contourArea, reverse=True)[:5]
    if len(largest) == 5:
        spots = np.array([_weighted_centroid(grey, outline) for outline in largest])
        spots -= spots.mean()
        centre, *outer = spots[np.argsort(np.abs(spots))]
        corners = np.array(sorted(outer, key=np.angle))
        sides = np.abs(corners - np.roll(corners, 1))
        diagonals = np.abs(corners[:2] - corners[2:])
        bent = abs(centre) + abs(corners[0] + corners[2])
        if bent < 0.03 * sides.mean():
            skew = np.hypot(np.ptp(sides) / sides.mean(), np.ptp(diagonals) / diagonals.mean())
            return Markers(float(sides.mean()), float(skew))
    raise MeasurementError(
        "The five largest spots are not four corners around a centre. This method needs a plate "
        "with five large holes, all of them clear; `hartmann measure` does not."
    )


def _weighted_centroid(grey: Any, outline: Any) -> complex:
    left, top, width, height = cv2.boundingRect(outline)
    inside = np.zeros((height, width), np.uint8)
    cv2.drawContours(inside, [outline], 0, 1, cv2.FILLED, offset=(-left, -top))
    moments = cv2.moments(inside * grey[top : top + height, left : left + width].astype(float))
    return complex(left + moments["m10"] / moments["m00"], top + moments["m01"] / moments["m00"])


class StockClassifier:
    """A linear SVM and a KNN over marker distances.

    Its file holds the labelled distances, from which both are fitted again on loading.
    """

    def __init__(
        self, labels: Sequence[str], distances_px: Sequence[float], neighbours: int = 5
    ) -> None:
        self.labels, self.neighbours = list(labels), neighbours
        self.distances_px = np.array(distances_px, float)
        names, codes, counts = np.unique(self.labels, return_inverse=True, return_counts=True)
        if not 2 <= len(names) <= MAX_CLASSES or len(codes) > MAX_FRAMES:
            raise InputError(
                f"Training takes 2 to {MAX_CLASSES} classes, and at most {MAX_FRAMES} frames."
            )
        if counts.min() < MIN_FRAMES:
            raise InputError(
                f"The class '{names[counts.argmin()]}' has {counts.min()} usable frames, and "
                f"needs at least {MIN_FRAMES}."
            )
        if not 1 <= neighbours <= int(0.7 * len(codes)):
            raise InputError(f"neighbours must be from 1 to {int(0.7 * len(codes))}.")
        means = np.bincount(codes, self.distances_px) / counts
        order = np.argsort(-means)  # minus lenses spread the spots, and come first
        self.classes: list[str] = names[order].tolist()
        self._codes, self._means = np.argsort(order)[codes], means[order]
        self._spacing = float(np.median(-np.diff(self._means)))
        if not self._spacing > 0:
            raise InputError("The classes' marker distances do not differ.")
        self._fitted: dict[Method, Any] = {}

    @classmethod
    def train(cls, folder: PathLike, neighbours: int = 5) -> tuple[Self, list[str]]:
        """Learn from a folder with a subfolder for each class. Also says what it left out."""
        if not Path(folder).is_dir():
            raise FileError(f"{folder} is not a folder.")
        classes = [p for p in sorted(Path(folder).iterdir()) if p.is_dir() and p.name[0] != "."]
        files = [file for subfolder in classes for file in image_files(subfolder)]
        if not 0 < len(files) <= MAX_FRAMES:
            raise FileError(
                f"{folder} must hold a subfolder for each stock lens, such as -2.25, with its "
                f"frames: at most {MAX_FRAMES} in all."
            )
        labels, distances, skipped = [], [], []
        for file, markers in zip(files, in_parallel(find_markers, files), strict=True):
            if isinstance(markers, LenswrightError):
                skipped.append(f"{file}: {markers}")
            else:
                labels.append(file.parent.name)
                distances.append(markers.distance_px)
        if lost := {file.parent.name for file in files} - set(labels):
            raise MeasurementError(f"No frame of '{min(lost)}' is usable. {skipped[0]}")
        return cls(labels, distances, neighbours), skipped

    def classify(self, frame: Frame, method: Method = "svm") -> StockMatch:
        """The nearest stock lens, flagged if the frame is unlike that lens's."""
        markers = find_markers(frame)
        if method not in self._fitted:
            self._fitted[method] = self._model(method).fit(self._features, self._codes)
        code = self._fitted[method].predict(self._scaled(np.array([markers.distance_px])))[0]
        scatter = np.std(self.distances_px - self._means[self._codes])
        # The tightest spacing of the stock is the finest step that it tells apart.
        step = max(np.percentile(-np.diff(self._means), 10), 8 * scatter)
        step = min(step, max(0.006 * markers.distance_px, 8 * scatter))
        raised = {
            "not_in_stock": abs(markers.distance_px - self._means[code]) > 0.4 * step,
            "astigmatic": markers.skew * markers.distance_px > 0.7 * step,
        }
        flags = tuple(name for name, applies in raised.items() if applies)
        return StockMatch(self.classes[code], markers.distance_px, flags)

    def score(self, method: Method, seed: int = 0) -> Score:
        """Ten-fold macro F1 (fewer folds for small classes), and a 70/30 confusion matrix."""
        from sklearn.metrics import confusion_matrix
        from sklearn.model_selection import StratifiedKFold, cross_val_score, train_test_split

        features, codes = self._features, self._codes
        folds = StratifiedKFold(min(10, np.bincount(codes).min()), shuffle=True, random_state=seed)
        f1 = cross_val_score(self._model(method), features, codes, cv=folds, scoring="f1_macro")
        taught, held = train_test_split(
            np.arange(len(codes)), test_size=0.3, stratify=codes, random_state=seed
        )
        named = self._model(method).fit(features[taught], codes[taught]).predict(features[held])
        confusion = confusion_matrix(codes[held], named, labels=range(len(self.classes)))
        return Score(float(f1.mean()), len(f1), confusion)

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write the classifier as JSON."""
        content = {
            "format": _FORMAT,
            "version": _VERSION,
            "neighbours": self.neighbours,
            "labels": self.labels,
            "distances_px": self.distances_px.round(4).tolist(),
        }
        write_file(path, json.dumps(content) + "\n", overwrite=overwrite)

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Read what `save` wrote."""
        text = read_text(path, max_mb=20)
        try:
            content = json.loads(text)
            if content["format"] == _FORMAT and content["version"] > _VERSION:
                raise FileError(f"{path} is from a newer Lenswright. Upgrade to read it.")
            distances = np.array(content["distances_px"], float)
            if content["format"] == _FORMAT and np.isfinite(distances).all():
                labels = [str(label) for label in content["labels"]]
                return cls(labels, distances.tolist(), int(content["neighbours"]))
        except (ValueError, KeyError, TypeError, OverflowError, RecursionError):
            pass
        raise FileError(f"{path} is not a classifier. Make one with `lenswright hartmann train`.")

    @cached_property
    def _features(self) -> Floats:
        return self._scaled(self.distances_px)

    def _scaled(self, distances_px: Floats) -> Floats:
        """Classes four units apart, so that the SVM's margin suits any camera."""
        return np.asarray(4 * (distances_px[:, None] - self._means.mean()) / self._spacing)

    def _model(self, method: Method) -> Any:
        if method == "knn":
            from sklearn.neighbors import KNeighborsClassifier

            return KNeighborsClassifier(self.neighbours)
        if method == "svm":
            from sklearn.svm import SVC

            return SVC(kernel="linear")
        raise InputError(f"The method is svm or knn, not '{method}'.")
