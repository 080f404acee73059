"""Optimisers of a rate-splitting precoder on samples of the channel.

Inside this package the noise power and the power budget are both 1, so channels carry the square root of the SNR. A
precoder is held as its K+1 streams, complex (K+1, L) with the common stream first. A stream with no power has no
gradient and stays off, so the start alone decides between rate splitting, SDMA and NOMA.
"""
