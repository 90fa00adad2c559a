"""The experiment contract, and the one engine that runs it."""
