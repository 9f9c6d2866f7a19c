"""What happens in a fresh process: compiling, the cache, and other processors."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from nearkin.jit.vectors import HAS_AVX2

KERNEL = """
import sys
from nearkin.jit.compiling import kernel
from callee import amount

__name__ = "nearkin.example"  # Only nearkin's own kernels are announced.
sys.modules[__name__] = sys.modules["example"]

@kernel
def add(value):
    return value + amount()
"""
CALLEE = """
from nearkin.jit.compiling import inline

@inline
def amount():
    return {}
"""


def start(code, folder=None, **variables):
    return subprocess.Popen(
        [sys.executable, "-B", "-c", code],
        cwd=folder,
        env=os.environ | variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def outcome(process):
    """What it printed, and how often it announced a compile."""
    printed, notes = process.communicate()
    assert process.returncode == 0, printed + notes
    return printed.strip(), notes.count("Compiling")


@pytest.fixture
def package(tmp_path):
    (tmp_path / "example.py").write_text(KERNEL)
    (tmp_path / "callee.py").write_text(CALLEE.format(1))
    return tmp_path


def add(value, package, **variables):
    return start(f"import example; print(example.add({value}))", package, **variables)


def test_a_compile_is_announced_once_and_cached_until_a_callee_changes(package):
    assert outcome(add(1, package)) == ("2", 1)
    assert outcome(add(1, package)) == ("2", 0)
    (package / "callee.py").write_text(CALLEE.format(5))
    assert outcome(add(1, package)) == ("6", 1)


def test_first_runs_may_compile_at_once(package):
    values = [1, 0.5, 1, 0.5]
    for process, value in [(add(value, package), value) for value in values]:
        assert outcome(process)[0] == str(value + 1)
    assert outcome(start("import example as e; print(e.add(1), e.add(0.5))", package)) == (
        "2 1.5",
        0,
    )


@pytest.fixture
def read_only(package):
    """The environment of a user who can write to nothing but a temporary folder."""
    blocked = package / "__pycache__"
    blocked.touch()  # A file in the folder's place stops even the root user.
    names = "HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"
    return dict.fromkeys(names, str(blocked)) | {"TMPDIR": str(package)}


@pytest.mark.skipif(not hasattr(os, "getuid"), reason="Folders have no owner to check.")
def test_a_read_only_installation_caches_in_a_temporary_folder_if_it_is_private(package, read_only):
    assert outcome(add(1, package, **read_only)) == ("2", 1)
    assert outcome(add(1, package, **read_only)) == ("2", 0)
    (package / f"nearkin-{os.getuid()}").chmod(0o777)
    printed, notes = add(1, package, **read_only).communicate()
    assert printed == "2\n"
    assert "on every run, until NUMBA_CACHE_DIR" in notes


def test_small_jobs_never_import_numba():
    code = """
import sys
from nearkin.search import Index
print(Index([[0, 0], [3, 4]]).query([[0, 0]], 2)[0], "numba" in sys.modules)
"""
    assert outcome(start(code)) == ("[[0. 5.]] False", 0)


@pytest.mark.parametrize(
    ("processor", "features"),
    [
        ("generic", ""),
        pytest.param(
            "haswell",
            "+avx,+avx2,+fma,+bmi,+bmi2,+popcnt",
            marks=pytest.mark.skipif(not HAS_AVX2, reason="This processor lacks AVX2."),
        ),
    ],
)
def test_the_searches_are_right_on_other_processors(processor, features):
    tests = str(Path(__file__).with_name("test_methods.py"))
    code = f"import pytest; raise SystemExit(pytest.main([{tests!r}, '-qx', '-pno:cacheprovider']))"
    printed, _ = outcome(start(code, NUMBA_CPU_NAME=processor, NUMBA_CPU_FEATURES=features))
    assert "passed" in printed
