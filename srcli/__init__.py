"""Recognise faces and objects by sparse representation. docs/python.md is the whole interface."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from srcli.errors import NotApplicableError, SrcliError

if TYPE_CHECKING:
    from srcli.answers import Answer, Answers
    from srcli.evaluation.evaluate import Evaluation, evaluate
    from srcli.evaluation.reproduce import Reproduction, reproduce
    from srcli.evaluation.results import Result
    from srcli.gallery.comparison import compare
    from srcli.gallery.gallery import Gallery
    from srcli.gallery.groups import Grouped, group
    from srcli.gallery.indexing import Indexed, index
    from srcli.io.copies import corrupt

__version__ = "0.3.0"
__all__ = [
    "Answer",
    "Answers",
    "Evaluation",
    "Gallery",
    "Grouped",
    "Indexed",
    "NotApplicableError",
    "Reproduction",
    "Result",
    "SrcliError",
    "compare",
    "corrupt",
    "evaluate",
    "group",
    "index",
    "reproduce",
]

# Each is imported when first used, so that the command line pays only for what it runs.
_MODULES = {
    "Answer": "answers",
    "Answers": "answers",
    "Evaluation": "evaluation.evaluate",
    "Gallery": "gallery.gallery",
    "Grouped": "gallery.groups",
    "group": "gallery.groups",
    "Indexed": "gallery.indexing",
    "index": "gallery.indexing",
    "compare": "gallery.comparison",
    "corrupt": "io.copies",
    "Reproduction": "evaluation.reproduce",
    "Result": "evaluation.results",
    "evaluate": "evaluation.evaluate",
    "reproduce": "evaluation.reproduce",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'srcli' has no attribute '{name}'")
    return getattr(import_module(f"srcli.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
