"""Thresholds from the gallery alone, and the rule that accepts or rejects."""
