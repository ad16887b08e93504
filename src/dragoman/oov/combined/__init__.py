"""The default method: several generators propose translations, and a learned model ranks them."""
