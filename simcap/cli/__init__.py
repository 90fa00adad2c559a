"""The command lines. This package alone imports Hydra."""
