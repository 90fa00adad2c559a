"""A user's own question: examples, splits, a learner and scores, and what the answer shows.

Worker processes import parts of this package, so nothing is imported here.
"""
