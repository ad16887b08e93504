"""Translation rules: their extraction, scores and table."""
