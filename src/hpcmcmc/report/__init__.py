"""Summaries, figures and exports of a run."""
