"""Results: their layout, statistics and files. Nothing here imports JAX."""
