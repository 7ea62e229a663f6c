"""The harness: real servers and real SDK releases, for the tests and the benchmarks."""
