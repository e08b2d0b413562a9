"""A portable addition that broadcasts, for the benchmarks."""
