"""The ways in which the lab fails."""


class LabError(Exception):
    """The lab could not do what it was asked."""


class Unavailable(LabError):
    """This machine or user lacks what a situation needs. Tests skip on it."""
