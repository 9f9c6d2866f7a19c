"""What happens in a fresh process: compiling, the cache, and other processors."""

import ast
import os
import subprocess
import sys
from pathlib import Path

import pytest

import nearkin
from nearkin.jit.vectors import HAS_AVX2

KERNEL = """
from nearkin.jit.compiling import kernel
from callee import amount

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


def test_the_kernel_that_is_compiled_ahead_is_the_one_that_a_search_loads(tmp_path):
    code = """
import numpy as np
from nearkin.search import ahead, pruned_scan
from nearkin.search.compiled import Searcher

ahead.compile_ahead()
points = np.random.default_rng(0).random((500, 6))
_, rows = Searcher(points, "euclidean", np.full(6, np.inf), 1).nearest(points[:3], 40, "pruned")
print(rows[:, 0], len(pruned_scan.answer.stats.cache_hits), len(pruned_scan.answer.signatures))
"""
    assert outcome(start(code, NUMBA_CACHE_DIR=str(tmp_path))) == ("[0 1 2] 1 1", 1)


def test_a_damaged_cache_is_compiled_again_and_mended(package):
    outcome(add(1, package))
    (cached,) = package.rglob("*.nbc")
    code = cached.read_bytes()
    for damaged in code[:1024] + bytes(1024) + code[2048:], code[: len(code) // 2]:
        cached.write_bytes(damaged)
        assert outcome(add(1, package)) == ("2", 1)
    assert outcome(add(1, package)) == ("2", 0)


def modules():
    root = Path(nearkin.__file__).parent
    for path in root.rglob("*.py"):
        tree = ast.parse(path.read_text(encoding="utf-8"))
        origins = {}  # each imported name, with the module that it came from
        for node in ast.walk(tree):
            if isinstance(node, ast.Import | ast.ImportFrom):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                origins |= {each.asname or each.name: prefix + each.name for each in node.names}
        yield ".".join(path.parent.relative_to(root.parent).parts), tree, origins


def test_compiled_functions_use_only_the_folders_that_the_cache_watches():
    used = {
        (folder, origins[node.id])
        for folder, tree, origins in modules()
        for function in tree.body
        if {"kernel", "routine", "inline", "register_jitable"}
        & {ast.unparse(each) for each in getattr(function, "decorator_list", ())}
        for statement in function.body
        for node in ast.walk(statement)
        if isinstance(node, ast.Name) and origins.get(node.id, "").startswith("nearkin.")
    }
    assert ("nearkin.search", "nearkin.jit.memory.load") in used
    assert {
        (folder, name)
        for folder, name in used
        if name.rsplit(".", 2)[0] not in (folder, "nearkin.jit")
    } == set()


def test_only_jit_imports_the_private_parts_of_numba():
    private = ("numba.core", "numba.np", "llvmlite")
    assert {
        folder
        for folder, _, origins in modules()
        if any(name.startswith(private) for name in origins.values())
    } == {"nearkin.jit"}


OTHER_USER = """
import numba, numpy as np
from numba.core import event

def settings():
    return {name: value for name, value in vars(numba.config).items() if name.isupper()}

before = settings()
import nearkin.search.sieve_search, example
assert example.add(1) == 2
assert settings() == before
assert not any(event._registered.values())

@numba.njit
def with_python_inside(values):
    with numba.objmode(total="float64"):
        total = float(sum(values))
    return total + 1 < 9, (values * 2 >= 3).sum()

assert with_python_inside(np.arange(3.0)) == (True, 1)
try:
    numba.njit((numba.types.CPointer(numba.float64),))(lambda pointer: (pointer + 1)[0])
except numba.TypingError:
    print("refused, as ever")
"""


def test_other_users_of_numba_notice_nothing(package):
    assert outcome(start(OTHER_USER, package)) == ("refused, as ever", 1)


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
from nearkin.search import Index, Rule
index = Index([[0, 0], [3, 4]], attributes=[[1], [2]])
index.query([[0, 0]], 1, Rule(low=2)), index.within([[0, 0]], 5)
print(index.query([[0, 0]], 2)[0], "numba" in sys.modules)
"""
    assert outcome(start(code)) == ("[[0. 5.]] False", 0)


@pytest.mark.parametrize(
    ("processor", "features", "tested"),
    [
        ("generic", "", "eligible"),
        pytest.param(
            "haswell",
            "+avx,+avx2,+fma,+bmi,+bmi2,+popcnt",
            "methods",
            marks=pytest.mark.skipif(not HAS_AVX2, reason="This processor lacks AVX2."),
        ),
    ],
)
def test_the_searches_are_right_on_other_processors(processor, features, tested):
    """Each compiles every kernel that it runs, so the two share the tests between them."""
    tests = [str(Path(__file__).with_name(f"test_{tested}.py"))]
    code = f"import pytest; raise SystemExit(pytest.main({[*tests, '-qx', '-pno:cacheprovider']}))"
    printed, _ = outcome(start(code, NUMBA_CPU_NAME=processor, NUMBA_CPU_FEATURES=features))
    assert "passed" in printed
