"""Controlled damage to images: pure functions of an array and a random generator."""
