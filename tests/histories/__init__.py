"""Seeded broker histories, with real brokers as the judge. docs/histories.md is the manual."""
