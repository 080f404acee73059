"""What a base station can know of the coming slot's paths, from its estimates or its soundings.

A path is the sum of a *steady* part, which stays for the episode, and a *scattered* part, which is new in each slot.
Every rule here first estimates the steady part from the episode's mean observation, and then the scattered part from
what that leaves unexplained in the newest one.
"""
