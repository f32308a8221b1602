"""After rebuild-index or repair, consumers get just what they get from an untouched copy."""

from .deliveries import differences
from .trial import Trial, require_none, require_success


def rebuild_index(trial: Trial) -> None:
    # A replay skips a compaction file that was appended to, and cannot know an old version.
    replay_loses = trial.compactions or trial.settings.old_version
    _judge(trial, ["rebuild-index"], ["loss", "journal"] if replay_loses else [])


def repair(trial: Trial) -> None:
    _judge(trial, ["repair", "--override", "undamaged"], [])


def _judge(trial: Trial, words: list[str], reasons: list[str]) -> None:
    require_success(trial.run(words, reasons))
    require_none(differences(trial.before.without(trial.disputed),
                             trial.drain().without(trial.disputed)))
