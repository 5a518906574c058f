"""Run `pt2kit` in a test."""

import subprocess
import sys
from pathlib import Path

from click.testing import CliRunner

from pt2kit.cli import cli

INSTALLED = Path(sys.executable).with_name("pt2kit")


def run(*arguments, exits=0):
    """Run the command in this process. The result has `.stdout` and `.stderr`.

    A traceback, or another exit code than `exits`, fails the test.
    """
    words = [str(argument) for argument in arguments]
    result = CliRunner().invoke(cli, words, prog_name="pt2kit", catch_exceptions=False)
    assert result.exit_code == exits, result.output
    return result


def run_process(*arguments, exits=0, **options):
    """The same through the installed script, for what only a real process shows."""
    result = subprocess.run(
        [INSTALLED, *map(str, arguments)], capture_output=True, text=True, **options
    )
    assert result.returncode == exits, result.stdout + result.stderr
    return result
