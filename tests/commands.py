"""Run the command as a user would, on tables written into the test's own folder."""

import json
from pathlib import Path

from click.testing import CliRunner

from nearkin.cli import main

ROOT = Path(__file__).parent.parent
EXAMPLE = ROOT / "examples" / "house_ownership.csv"


def run(*arguments, status=0, input=None):
    result = CliRunner().invoke(main, list(map(str, arguments)), input, catch_exceptions=False)
    assert result.exit_code == status, result.stderr
    return result


def run_json(*arguments):
    return json.loads(run(*arguments, "--format", "json").stdout)


def refusal(*arguments):
    result = run(*arguments, status=2)
    assert result.stdout == ""
    return result.stderr


def flowed(text):
    """The text without its line wrapping and alignment."""
    return " ".join(text.split())


def saved(name, *lines):
    Path(name).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return name
