"""Optimisers of a surface's setting together with a rate-splitting precoder.

They build on `rsma_gym.radio.optimizer`, and share its units: the noise power and the power budget are both 1, and a
precoder is held as its streams, complex (K+1, L) with the common stream first.
"""
