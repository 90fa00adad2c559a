"""Figures. This package reads results, never simulates, and alone imports matplotlib."""
