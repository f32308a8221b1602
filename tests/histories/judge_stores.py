"""After rebuild-index or repair, consumers get just what they get from an untouched copy."""

from .deliveries import differences
from .operator_session import Session, require_none, require_success


def rebuild_index(session: Session) -> None:
    # A replay skips a compaction file that was appended to, and cannot know an old version.
    replay_loses = session.compactions or session.settings.old_version
    _judge(session, ["rebuild-index"], ["loss", "journal"] if replay_loses else [])


def repair(session: Session) -> None:
    _judge(session, ["repair", "--override", "undamaged"], [])


def _judge(session: Session, words: list[str], reasons: list[str]) -> None:
    require_success(session.run(words, reasons))
    require_none(differences(session.before.without(session.disputed),
                             session.drain().without(session.disputed)))
