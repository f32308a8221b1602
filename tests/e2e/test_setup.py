"""tests/setup.sh on systems that are not Debian. Scripts stand for their package managers."""

import os
import shutil
import subprocess

import pytest
from lab.amqtop import ROOT

HAS_ALL_BUT_TWO = 'case "$*" in *cjson* | *inih*) exit 1 ;; esac'
RHEL = {"rpm": HAS_ALL_BUT_TWO, "dnf": 'echo "dnf $*"', "id": "echo 0", "pkg-config": ":"}
OTHER = {"cc": ":", "make": ":", "ssh": ":", "pkg-config": ":"}


@pytest.mark.parametrize("goal, programs, code, said", [
    ("build", RHEL, 0, "dnf install -y cjson-devel inih-devel\n"),
    ("build", {**RHEL, "id": "echo 1000"}, 1, "run:\n    dnf install cjson-devel inih-devel\n"),
    ("build", {**RHEL, "dnf": "exit 1"}, 1, "EPEL"),
    ("build", {**RHEL, "dnf": "exit 1"}, 1, "run make rpm on Debian 12"),
    ("build", {**RHEL, "pkg-config": "exit 1"}, 1, "Run make dist on Debian 12"),
    ("test", RHEL, 1, "run it on Debian 12"),
    ("build", {"make": ":", "pkg-config": HAS_ALL_BUT_TWO}, 1, ": cc ssh libcjson inih\n"),
    ("build", OTHER, 0, ""),
])
def test_it_installs_or_names_what_is_missing(tmp_path, goal, programs, code, said):
    os.symlink(shutil.which("dirname") or "", tmp_path / "dirname")
    for name, script in programs.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    result = subprocess.run([ROOT / "tests/setup.sh", goal], env={"PATH": str(tmp_path)},
                            capture_output=True, text=True)
    assert result.returncode == code and said in result.stdout + result.stderr, result
