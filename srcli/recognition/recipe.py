"""A method and the features that it runs on."""

from dataclasses import dataclass

from srcli.classifiers.base import Method
from srcli.classifiers.registry import DEFAULT_METHOD, parse_method
from srcli.errors import NotApplicableError
from srcli.features.base import Features
from srcli.features.registry import parse_features


@dataclass(frozen=True)
class Recipe:
    method: Method
    features: Features

    @classmethod
    def parse(cls, method: str | None, features: str | None, seed: int) -> "Recipe":
        """Read the values of --method, --features and --seed; None is the default."""
        chosen = parse_method(DEFAULT_METHOD if method is None else method)
        text = chosen.default_features if features is None else features
        return cls(chosen, parse_features(text, seed))

    @classmethod
    def from_stored_name(cls, name: str) -> "Recipe":
        method, _, features = name.partition(" on ")
        return cls(parse_method(method), features_from_stored_name(features))

    def __post_init__(self) -> None:
        if self.method.own_features and self.features.name != "pixels":
            raise NotApplicableError(
                f"{self.method.name} makes its own features; leave out --features {self.features}, "
                "or add a --method that takes them, such as src"
            )
        if self.method.needs_local_features and not self.features.local:
            raise NotApplicableError(
                f"{self.method.name} looks for damaged pixels, which {self.features.name} features "
                "mix with the rest; use --features pixels or downsample"
            )

    def __str__(self) -> str:
        return str(self.method) if self.method.own_features else self.stored_name

    @property
    def stored_name(self) -> str:
        """The name of this recipe's calibration in a gallery."""
        return f"{self.method} on {stored_name(self.features)}"


def stored_name(features: Features) -> str:
    """The name of a feature space in a gallery."""
    return f"{features}:seed={features.seed}" if features.seed else str(features)


def features_from_stored_name(name: str) -> Features:
    text, _, seed = name.partition(":seed=")
    return parse_features(text, int(seed or 0))
