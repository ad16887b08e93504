"""The search for the best translations of tokenised sentences."""
