"""time_two as a portable op, with the same dtypes, for the benchmarks."""
