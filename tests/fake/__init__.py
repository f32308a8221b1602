"""A scripted Jolokia, for tests of actions that need no JVM.

A pair that is configured with Jolokia and without SSH shows amqtop nothing but its MBeans.
`FakePair` serves those on loopback, and records every request that would change a broker. It models
only what the engine and the guards read. Whatever depends on how ActiveMQ really behaves belongs in
a test on the lab.
"""

from .broker import Change, FakeBroker, HangUp, JmxError
from .pair import FakePair

__all__ = ["Change", "FakeBroker", "FakePair", "HangUp", "JmxError"]
