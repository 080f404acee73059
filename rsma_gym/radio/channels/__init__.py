"""The channel models. `base` has what they all offer, and `building` makes one from the arguments."""
