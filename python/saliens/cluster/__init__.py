"""Analyzes a video library on Ray: `python -m saliens.cluster INPUTS --out-dir DIR`."""
