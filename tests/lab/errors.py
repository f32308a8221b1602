"""The ways in which the lab fails."""


class LabError(Exception):
    """The lab could not do what it was asked."""


class CorruptIndex(LabError):
    """Two brokers tore their one index before a split-brain was staged. The test begins again."""


class Unavailable(LabError):
    """This machine or user lacks what a situation needs. Tests skip on it, except in CI."""
