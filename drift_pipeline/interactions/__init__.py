"""Pairs of rulings or features: evidence, conflicts, prompts and graph export."""
