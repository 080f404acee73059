"""The `covariance` agent: learn each user's channel from the gains, then plan as the oracle does.

Start at `learner.py`, which runs one lane; `agent.py` holds a learner for each. The gains flow through these parts:

    tables of the codebook    columns (unit probes) → directions → spectra (each probe's gain from each direction)
    estimate, once a plan     estimator, from cluster (where each user is), averages (how far the gains depart from
                              that) and variation (memory, line of sight, shadowing) → model
    plan                      model draws channels, from normals → candidates races the codebook on them
    choose, in every slot     candidates picks N precoders, at the price on power that budget sets
    under slow fading only    tracker forecasts each slot, starting from the channel that retrieval finds in the sweep

`tuning.py` holds the tuning choices, and `sizes.py` the numbers that trade time for accuracy. A constant in any other
file is a numerical guard, a solver's setting or a mathematical fact. docs/precoding-agents.md has the equations.

Shapes name J precoders, N of them sensed, K users, K+1 streams, L antennas and D directions.
"""
