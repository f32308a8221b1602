"""Seeded broker histories, with real brokers as the judge. See docs/internals/histories.md."""
