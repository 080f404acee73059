"""Where the base station and its users stand, in metres, and what their links lose.

A place is (x, y, z), with z upward. Nothing here depends on a channel model.
"""
