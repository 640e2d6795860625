"""Where the threshold comes from."""

from dataclasses import dataclass

from srcli.recognition.recognizer import Recognizer

DEFAULT_FAR = 0.01


@dataclass(frozen=True)
class Rejection:
    """A false acceptance rate to calibrate for, or else a threshold, or neither."""

    far: float | None = None
    threshold: float | None = None

    def threshold_for(self, recognizer: Recognizer) -> float | None:
        return self.threshold if self.far is None else recognizer.threshold(self.far)
