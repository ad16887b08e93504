"""The n-gram engine."""
