"""Experiments, over shared runs, metrics and reports."""
