"""The demo, and the footage that it shares with the tests and benchmarks."""
