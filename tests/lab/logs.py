"""Gives a broker other log settings, for whichever log4j its release has."""

from dataclasses import dataclass

from .broker import Broker
from .release import RELEASE
from .workspace import write_file

JSON_LAYOUT = "JsonLayout"  # in place of a pattern; only log4j2 has it


@dataclass(frozen=True)
class Appender:
    pattern: str
    file: str | None = None  # below the data directory; None is the console


def configure_log(broker: Broker, appender: Appender, *, level: str = "INFO", console: bool = True,
                  unused: str | None = None) -> None:
    """Takes effect at the next start.

    Broker.state reads the console, which gets the stock layout unless `appender` is for it or
    `console` is False. `unused` is the file of an appender that gets none of the broker's lines.
    """
    appenders = {"first": appender}
    if console and appender.file:
        appenders["console"] = Appender("%5p | %m%n")
    root = ", ".join([level, *appenders])
    if unused:
        appenders["unused"] = Appender("%m%n", unused)
    write = _log4j if RELEASE.log_settings == "log4j.properties" else _log4j2
    write_file(broker.dir / "conf" / RELEASE.log_settings, "\n".join(write(root, appenders)) + "\n")


def _log4j(root: str, appenders: dict[str, Appender]) -> list[str]:
    lines = [f"log4j.rootLogger={root}"]
    if "unused" in appenders:
        lines.append("log4j.logger.nothing=INFO, unused")
    for name, appender in appenders.items():
        key = f"log4j.appender.{name}"
        lines += [f"{key}=org.apache.log4j.{'File' if appender.file else 'Console'}Appender",
                  f"{key}.layout=org.apache.log4j.PatternLayout",
                  f"{key}.layout.ConversionPattern={appender.pattern}"]
        if appender.file:
            lines.append(f"{key}.file=${{activemq.data}}/{appender.file}")
    return lines


def _log4j2(root: str, appenders: dict[str, Appender]) -> list[str]:
    lines = [f"rootLogger={root}"]
    for name, appender in appenders.items():
        key = f"appender.{name}"
        lines += [f"{key}.type={'File' if appender.file else 'Console'}", f"{key}.name={name}"]
        layout = (["type=JsonLayout", "compact=true", "eventEol=true"]
                  if appender.pattern == JSON_LAYOUT
                  else ["type=PatternLayout", f"pattern={appender.pattern}"])
        lines += [f"{key}.layout.{setting}" for setting in layout]
        if appender.file:
            lines.append(f"{key}.fileName=${{sys:activemq.data}}/{appender.file}")
    return lines
