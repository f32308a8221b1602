"""Writes amqtop's config file for a lab."""

from collections.abc import Mapping

from .host import Host
from .jolokia import PASSWORD, USER

Keys = Mapping[str, object]


def config_text(hosts: Mapping[Host, Keys], pair: Keys) -> str:
    """`pair` goes under [pair lab], and displaces the brokers' defaults for the same keys."""
    names = ", ".join(host.name for host in hosts)
    sections = [_section("pair lab", {"brokers": names, **pair})]
    for host, own in hosts.items():
        defaults = _defaults(host)
        if {"password_env", "password_command"} & {*pair, *own}:
            del defaults["password"]
        kept = {key: value for key, value in defaults.items() if key not in pair}
        sections.append(_section(f"broker {host.name}", {**kept, **own}))
    return "\n".join(sections)


def _defaults(host: Host) -> dict[str, object]:
    return {"ssh": host.sshd.destination, "ssh_key": host.sshd.key.path,
            "known_hosts": host.sshd.known_hosts, "jolokia": host.broker.jolokia.url,
            "user": USER, "password": PASSWORD, "base": host.broker.base}


def _section(title: str, keys: Keys) -> str:
    lines = (f"{key} = {value}\n" for key, value in keys.items() if value is not None)
    return f"[{title}]\n" + "".join(lines)
