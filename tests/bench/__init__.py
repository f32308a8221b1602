"""Benchmarks: each module measures the release build against its aims, on a real pair."""
