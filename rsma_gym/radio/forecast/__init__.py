"""Learning, within an episode, what the estimates tell of the coming slot's channel.

Inside this package an estimate is u = Ĥ / ((1 − σ²)·√g): a channel of unit gain plus white noise. Each part falls back
on the rule of `EstimateModel.belief` unless the data speak clearly against it, so a channel that has nothing to learn
costs nothing.
"""
