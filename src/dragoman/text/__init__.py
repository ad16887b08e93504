"""From raw text to integers and back."""
