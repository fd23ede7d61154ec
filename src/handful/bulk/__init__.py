"""Predicting whole files in flat memory, so that a repeat goes on where a run stopped."""
