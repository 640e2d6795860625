"""Recognise faces and objects by sparse representation."""

__version__ = "0.1.0"
