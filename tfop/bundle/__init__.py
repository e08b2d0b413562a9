"""Packs a SavedModel with the libraries of its ops, for a server that cannot load any itself."""
