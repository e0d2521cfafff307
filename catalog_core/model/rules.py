"""The version of the rules by which the catalog is derived from its evidence."""

RULES_VERSION = 1
"""Raise it with any change that would derive something else from the same evidence, or store that in another shape.

Servers then rebuild the catalog by themselves. Version 0.1 counts as 0.
"""
