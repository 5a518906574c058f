import json
import math
import os
import pty
import subprocess
import sys

import pytest

from pt2kit.cli import terminal
from pt2kit.cli.group import COMMANDS
from tests.command import INSTALLED, run, run_process
from tests.paths import FIXTURES

MLP = FIXTURES / "torch-2.13" / "mlp.pt2"


@pytest.mark.parametrize("name", COMMANDS)
def test_each_listed_command_has_help(name):
    assert name in run("--help").stdout
    assert f"Usage: pt2kit {name}" in run(name, "-h").stdout


def test_a_wrong_call_exits_with_2():
    assert "No such command" in run("inspekt", exits=2).stderr
    assert "Missing argument" in run("inspect", exits=2).stderr


def test_a_refusal_is_one_line_on_standard_error(tmp_path):
    result = run_process("inspect", tmp_path / "absent.pt2", exits=1)
    assert result.stdout == ""
    assert result.stderr.startswith("error: ") and result.stderr.count("\n") == 1
    assert "absent.pt2" in result.stderr


def test_a_closed_pipe_ends_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([INSTALLED, "inspect", MLP], stdout=writer, stderr=-1)
    os.close(writer)
    assert done.stderr == b""


def test_a_terminal_that_is_not_unicode_is_no_trouble():
    odd = FIXTURES / "torch-2.13" / "odd_names.pt2"
    env = {**os.environ, "PYTHONIOENCODING": "koi8-r"}
    assert r"gr\xf6\xdfe" in run_process("inspect", odd, env=env).stdout


def test_unprintable_characters_are_escaped():
    text = "größe\x1b[2J\r\n\x9b\u202e\ud800"
    assert terminal.safe(text) == r"größe\x1b[2J\r\n\x9b\u202e\ud800"


def test_columns_line_up_past_wide_characters(capsys):
    terminal.show_table(None, [("層", 1), ("abc", 20)], header=("n", "c"), right=[1])
    assert capsys.readouterr().out == "n     c\n層    1\nabc  20\n"


def test_json_is_strict(capsys):
    terminal.show_json({"a": (math.inf, math.nan, "\x9b")})
    printed = capsys.readouterr().out
    assert printed.isascii()
    assert json.loads(printed) == {"a": ["Infinity", "NaN", "\x9b"]}


@pytest.mark.parametrize(
    ("count", "text"),
    [(0, "0 B"), (999, "999 B"), (1250, "1.3 kB"), (999_950, "1.0 MB")],
)
def test_byte_sizes(count, text):
    assert terminal.byte_size(count) == text


LONG_WORK = f"""
import pt2kit.cli.progress
pt2kit.cli.progress.QUIET_SECONDS = 0
pt2kit.cli.main(["validate", {str(MLP)!r}])
"""


def test_long_work_shows_a_bar_only_on_a_terminal():
    command = [sys.executable, "-c", LONG_WORK]
    assert subprocess.run(command, capture_output=True, check=True).stderr == b""
    screen, device = pty.openpty()
    env = {**os.environ, "TERM": "xterm", "COLUMNS": "200"}
    subprocess.run(command, stderr=device, stdout=-1, env=env, check=True)
    os.set_blocking(screen, False)
    shown = os.read(screen, 65536).decode()
    os.close(screen)
    os.close(device)
    assert "Checking" in shown and "━" in shown
