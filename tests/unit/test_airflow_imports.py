"""Outside `compat`, only Airflow's public names are imported. import-linter cannot tell those from the rest."""

import ast
import subprocess
import sys
from pathlib import Path

PLUGIN = Path(__file__).parents[2] / "airflow_plugin"
# Besides the Task SDK: what Airflow offers plugins, listeners, policies and providers' commands.
PUBLIC = {
    "airflow.cli.cli_config.ActionCommand",
    "airflow.cli.cli_config.Arg",
    "airflow.cli.cli_config.GroupCommand",
    "airflow.configuration.conf",
    "airflow.listeners.hookimpl",
    "airflow.plugins_manager.AirflowPlugin",
    "airflow.policies.hookimpl",
}


def imported_names(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_only_compat_imports_what_is_not_public():
    import airflow.sdk

    public = PUBLIC | {f"airflow.sdk.{name}" for name in airflow.sdk.__all__}
    outside = [path for path in PLUGIN.rglob("*.py") if path.relative_to(PLUGIN).parts[0] not in ("compat", "ui")]
    used = {(path.name, name) for path in outside for name in imported_names(path) if name.split(".")[0] == "airflow"}
    assert used
    assert {(file, name) for file, name in used if name not in public} == set()


def test_the_servers_rules_load_without_airflow():
    rules = ", ".join(f"airflow_plugin.server.{name}" for name in ("dag_scan", "history", "opened_tabs", "reconciler"))
    program = f"import sys, {rules}; print('airflow' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", program], text=True).split() == ["False"]
