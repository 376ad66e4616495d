import ast
import re
import subprocess
import sys
import tomllib
import warnings
from graphlib import TopologicalSorter
from importlib.metadata import packages_distributions

import pytest

import horizonless
import horizonless_client
from tests.support import ROOT

# The packages that each may import, beside itself and `common`.
MAY_IMPORT = {
    "common": set(),
    "core": set(),
    "bandits": set(),
    "tables": set(),
    "learners": {"core", "tables"},
    "forecasts": {"learners", "tables"},
    "server": {"core", "bandits", "tables", "learners", "forecasts"},
    "cli": {"core", "bandits", "tables", "learners", "forecasts", "server"},
}
WEB = {"flask", "werkzeug", "gunicorn", "gevent", "prometheus_client"}
SERVICE = ROOT / "service" / "horizonless"
CLIENT = ROOT / "client" / "horizonless_client"


def imports(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
            yield from [node.module] * (node.module != "horizonless")


def loaded(code):
    return set(subprocess.check_output([sys.executable, "-c", code], text=True).split())


def test_imports_point_one_way():
    for path in set(SERVICE.rglob("*.py")) - {SERVICE / "__init__.py"}:
        home = path.relative_to(SERVICE).parts[0]
        for package, *inside in (module.split(".") for module in imports(path)):
            assert package not in WEB or home == "server", path
            assert package != "horizonless" or inside[0] in {home, "common", *MAY_IMPORT[home]}, path


def test_the_client_is_imported_only_by_the_python_and_command_line_entry_points():
    users = [x for x in SERVICE.rglob("*.py") if any(name.startswith("horizonless_client") for name in imports(x))]
    names = {path.stem for path in users if path.parent.name != "cli"}
    assert names == {"library", "decide", "dask_frames", "local"}


def test_the_service_uses_only_the_public_names_of_the_client_and_its_shared_package():
    allowed = {"shared", *horizonless_client.__all__}
    for path in SERVICE.rglob("*.py"):
        for package, *inside in (module.split(".") for module in imports(path)):
            assert package != "horizonless_client" or not inside or inside[0] in allowed, path


def test_the_shared_package_needs_only_the_types_of_the_client_and_no_http():
    used = {name for path in (CLIENT / "shared").rglob("*.py") for name in imports(path)}
    of_the_client = {name.split(".")[1] for name in used if name.startswith("horizonless_client.")}
    assert of_the_client == {"shared", "errors", "inputs", "results"}
    assert not {"requests", "urllib3"} & {name.split(".")[0] for name in used}


def test_no_module_of_the_client_only_forwards_names():
    for path in set(CLIENT.rglob("*.py")) - {CLIENT / "__init__.py"}:
        statements = ast.parse(path.read_text()).body
        defines = any(isinstance(node, ast.FunctionDef | ast.ClassDef) for node in statements)
        assert defines or not list(imports(path)), path


def test_the_rules_of_a_table_stay_in_their_package():
    entries = {
        "costs",
        "files",
        "forecast_table",
        "forecasts",
        "options",
        "results",
        "rounds",
        "spelling",
        "times",
    }
    outside = [path for path in SERVICE.rglob("*.py") if not path.is_relative_to(SERVICE / "tables")]
    used = {name.split(".")[2] for path in outside for name in imports(path) if name.startswith("horizonless.tables.")}
    assert used == entries


def test_the_tests_of_the_core_load_no_compiler():
    run = "pytest.main(['-q', '--collect-only', 'tests/core/test_weights.py'])"
    modules = loaded(f"import os, sys, pytest; os.chdir({str(ROOT)!r}); {run}; print(*sys.modules)")
    assert {"numba", "tests.core.test_weights"} & modules == {"tests.core.test_weights"}


def test_a_client_with_only_its_own_needs_combines_a_table(server):
    table = {"y": [10, 12, None], "a": [12, 14, 15], "b": [9, 11, 13]}
    code = "import sys; sys.modules.update(numpy=None, pyarrow=None); from horizonless_client import Client; "
    code += f"print(*Client({server.url!r}).combine({table}).frame['combined'])"
    assert loaded(code) == set(map(str, horizonless.combine(table).frame["combined"]))


@pytest.mark.parametrize(
    ("project", "source"), [(ROOT, "[sc]*/horizonless*/**/*.py"), (ROOT / "client", "horizonless_client/**/*.py")]
)
def test_every_import_is_declared(project, source):
    about = tomllib.loads((project / "pyproject.toml").read_text())["project"]
    extras = [
        each
        for name, extra in about["optional-dependencies"].items()
        if name not in ("test", "libraries", "bench")
        for each in extra
    ]
    declared = {re.match(r"[\w-]+", each)[0] for each in about["dependencies"] + extras}
    imported = {name.split(".")[0] for path in project.glob(source) for name in imports(path)}
    third_party = imported - sys.stdlib_module_names - {"horizonless", "horizonless_client"}
    providers = packages_distributions()
    assert third_party
    assert {
        name for name in third_party if not declared & {x.lower().replace("_", "-") for x in providers[name]}
    } == set()


def test_the_library_loads_no_web_framework_and_no_compiler():
    code = "import sys; from horizonless import *; print(*sys.modules)"
    assert not {*WEB, "numba"} & loaded(code)


@pytest.mark.parametrize("root", [SERVICE, CLIENT], ids=lambda root: root.name)
def test_no_modules_import_each_other(root):
    modules = {".".join(path.relative_to(root.parent).with_suffix("").parts): path for path in root.rglob("*.py")}
    graph = {name: set(imports(path)) & modules.keys() for name, path in modules.items()}
    assert any(graph.values())
    TopologicalSorter(graph).prepare()


def test_the_client_runs_without_numpy():
    code = "import sys; sys.modules['numpy'] = None; import horizonless_client; print(*sys.modules)"
    assert not {"horizonless", "pandas", "pydantic", "matplotlib"} & loaded(code)


def test_help_does_not_wait_for_the_reader_or_the_compiler():
    code = "import sys, horizonless.cli as cli; cli.main(['--help'], standalone_mode=False); print(*sys.modules)"
    assert {"pyarrow", "openpyxl", "numba", "pandas", "replay"} & loaded(code) == {"replay"}


@pytest.mark.parametrize(
    ("package", "released"),
    [
        (
            horizonless,
            "Ball Refusal audit bandit combine decide guarantee local_client point replay solve step "
            "weights weights_batch",
        ),
        (
            horizonless_client,
            "ApiError Audit Bandit Client Combination Decision Estimate Fixed Game Geometric Guarantee "
            "HorizonlessError HorizonlessWarning LastRound Learner Point PowerLaw Replay Solution Step Table "
            "TransportError Uniform",
        ),
    ],
)
def test_released_names_stay_public(package, released):
    assert set(released.split()) <= set(package.__all__) <= set(dir(package))
    assert [getattr(package, name).__name__ for name in package.__all__] == package.__all__


@pytest.mark.parametrize("module", ["horizonless.core.library", "horizonless_client.client", "tests.support"])
@pytest.mark.parametrize("category", [DeprecationWarning, PendingDeprecationWarning, FutureWarning])
def test_a_deprecation_that_our_code_causes_fails_its_test(module, category):
    with pytest.raises(category):
        warnings.warn_explicit("This call is deprecated.", category, "file.py", 1, module)
