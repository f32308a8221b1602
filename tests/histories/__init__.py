"""Seeded broker histories, with real brokers as the judge. docs/internals/histories.md is the manual."""
