"""The manual's commands and examples run, and print what it says they print."""

import doctest
import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from commands import ROOT

import nearkin.estimators
from nearkin.cli import main

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(sh|console|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def text_of(page):
    return page.read_text(encoding="utf-8")


def shell(script):
    # `nearkin` and `python` are those of the environment under test.
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = os.environ | {"PATH": path, "COLUMNS": "100"}
    done = subprocess.run(["bash", "-ec", script], capture_output=True, text=True, env=environment)
    assert done.returncode == 0, f"{script}\n{done.stderr}"
    return done.stdout


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(text_of(page))], ids=lambda page: page.name
)
def test_examples_run(page, caplog):
    """Blocks marked `bash`, which install things or run benchmarks, are left out."""
    caplog.set_level("NOTSET", "nearkin")  # restored afterwards, should an example change it
    shutil.copytree(ROOT / "examples", "examples")
    names = {}
    for language, code in BLOCK.findall(text_of(page)):
        if language == "python":
            exec(code, names)
        elif language == "sh":
            shell(code)
        else:
            for command, shown in re.findall(r"^\$ (.*)\n((?:[^$\n].*\n|\n)*)", code, re.MULTILINE):
                printed = shell(command)
                assert doctest.OutputChecker().check_output(shown, printed, doctest.ELLIPSIS), (
                    printed
                )


def anchors(page):
    """As GitHub makes them from headings."""
    headings = re.findall(r"^#+ (.*)", text_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_lead_somewhere():
    for page in [*PAGES, ROOT / "CHANGELOG.md"]:
        for name, anchor in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", text_of(page)):
            target = page.parent / name if name else page
            assert target.exists(), f"{page.name} links to {name}"
            assert not anchor or anchor in anchors(target), f"{page.name} links to {name}#{anchor}"


def test_the_api_page_is_up_to_date():
    maker = runpy.run_path(str(ROOT / "docs" / "make_api.py"))
    page = maker["page"]()
    assert text_of(maker["PAGE"]) == page, "Run: python docs/make_api.py"
    for name in [*nearkin.__all__, *(f"estimators.{name}" for name in nearkin.estimators.__all__)]:
        assert re.search(rf"^### `{name}\b", page, re.MULTILINE), f"Add {name} to SECTIONS"


def test_the_reference_has_every_option():
    reference = text_of(ROOT / "docs" / "reference.md")
    for name in main.list_commands(None):
        for option in main.get_command(None, name).params:
            if option.opts[0].startswith("-") and not option.hidden:
                assert re.search(rf"{option.opts[-1]}(?![\w-])", reference), option.opts


def test_ci_runs_the_test_command_of_the_readme():
    [command] = [line for line in text_of(ROOT / "README.md").splitlines() if "bin/pytest" in line]
    assert command in text_of(ROOT / ".ci" / "run")
