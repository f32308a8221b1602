"""A real ActiveMQ pair on loopback, with its faults on demand. See docs/internals/lab.md."""

from .broker import Broker
from .errors import LabError, CorruptIndex, Unavailable
from .host import Host
from .jolokia import PASSWORD, USER
from .keys import Key
from .options import CATCH_ALL, PER_DESTINATION, Options
from .pair import Lab
from .relay import Relay
from .sshd import Sshd
from .waiting import wait_until

__all__ = ["CATCH_ALL", "PASSWORD", "PER_DESTINATION", "USER", "Broker", "Host", "Key", "Lab",
           "LabError", "Options", "Relay", "Sshd", "CorruptIndex", "Unavailable", "wait_until"]
