"""The benchmark: one fixed protocol, a score from 0 to 1, and a leaderboard."""
