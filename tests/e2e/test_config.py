"""The command line and the config file, as a user meets them. No test here reaches a broker."""

import json
import re
import subprocess

import pytest

from lab.amqtop import ROOT
from lab.ports import reserve_port


@pytest.fixture
def clean():
    """A pair whose Jolokia ports are ours, and closed."""
    (a, hold_a), (b, hold_b) = reserve_port(), reserve_port()
    with hold_a, hold_b:
        yield (f"[pair prod]\nbrokers = mq-a, mq-b\nssh = none\n"
               f"[broker mq-a]\njolokia = http://127.0.0.1:{a}/api/jolokia\n"
               f"[broker mq-b]\njolokia = http://127.0.0.1:{b}/api/jolokia\n")


def save(amqtop, content):
    path = amqtop.home / "my config.ini"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def refusal(amqtop, *arguments):
    result = amqtop.run(*arguments)
    assert (result.returncode, result.stdout) == (3, "")
    assert re.fullmatch(r"amqtop: [^\x00-\x1f]+\n", result.stderr)
    return result.stderr


def test_a_file_from_windows_means_the_same(amqtop, clean):
    expected = amqtop.status(save(amqtop, clean))
    assert (expected.code, expected.json["pair"], expected.json["queues"]) == (3, "prod", None)
    shouted = re.sub(r"(?m)^(\w+) = (.*)$", lambda m: f'  {m[1].upper()}="{m[2]}" ; note', clean)
    assert amqtop.status(save(amqtop, "\ufeff" + shouted.replace("\n", "\r\n"))) == expected


def test_the_default_file_and_options_on_either_side(amqtop, clean):
    assert str(amqtop.config_home / "amqtop/config.ini") in refusal(amqtop, "status")
    (amqtop.config_home / "amqtop").mkdir()
    (amqtop.config_home / "amqtop/config.ini").write_text(clean)
    for arguments in (["--json", "status", "--pair=PROD"], ["--pair", "prod", "status", "--json"]):
        assert json.loads(amqtop.run(*arguments).stdout)["pair"] == "prod"


def test_an_error_names_file_line_and_fix_even_with_json(amqtop, clean):
    path = save(amqtop, clean + "sudo = \x1b[2J\n")
    assert refusal(amqtop, "--config", path, "status", "--json") == (
        f'amqtop: {path}:8: sudo must be yes or no, not "\\x1b[2J"\n')


def test_what_is_no_config_file_is_named(amqtop, clean):
    for content, words in [(clean.encode("utf-16"), "save it as UTF-8"),
                           ("#\n" * 600_000, "larger than 1 MiB")]:
        assert words in refusal(amqtop, "--config", save(amqtop, content), "status")
    assert "is a directory" in refusal(amqtop, "--config", amqtop.home, "status")
    assert "No such file" in refusal(amqtop, "--config", "missing.ini", "status")


def test_the_console_points_to_status(amqtop, clean):
    path = save(amqtop, clean)
    assert "needs a terminal; without one, use amqtop status" in refusal(amqtop, "--config", path)
    assert "amqtop status --json" in refusal(amqtop, "--config", path, "--json")


def test_output_that_cannot_be_written_is_a_failure(amqtop):
    with open("/dev/full", "w") as full:
        result = subprocess.run([amqtop.binary, "--version"], env=amqtop.env, stdout=full,
                                stderr=subprocess.PIPE, text=True)
    assert result.returncode == 3
    assert "cannot write the output: No space left" in result.stderr


def test_the_manual_has_all_that_the_help_has(amqtop):
    overview = amqtop.run("--help").stdout
    commands = re.findall(r"(?m)^  ([a-z][-a-z]+)", overview.partition("Options")[0])
    helps = {command: amqtop.run(command, "--help").stdout for command in commands}
    assert [name for name, text in helps.items() if f"\n  amqtop {name}" not in text] == []
    text = "".join([overview, *helps.values()])
    names = set(re.findall(r"(?m)^  (?!amqtop)([-a-z_]+)", text))
    assert {"status", "--pair", "--markdown", "--dry-run", "ssh_key"} <= names
    assert [line for line in text.splitlines() if len(line) > 80] == []
    manual = "".join(page.read_text() for page in (ROOT / "docs").rglob("*.md"))
    assert [name for name in names if not re.search(f"`{name}[` ]", manual)] == []
