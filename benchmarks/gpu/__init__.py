"""The one command for a machine that has a GPU: python3 -m benchmarks.gpu."""
