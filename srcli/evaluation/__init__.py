"""Measure recognition on labelled images: splits, grids, metrics and the papers' protocols."""
