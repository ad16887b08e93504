"""Translating words that training never saw."""
