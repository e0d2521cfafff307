"""A real Airflow, with every process on loopback. `airflow standalone` would open log servers to the network."""

import json
import os
import secrets
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote

import httpx
import psutil

T = TypeVar("T")

USER = "admin"

_COMPONENTS = (["api-server"], ["dag-processor"], ["scheduler", "--skip-serve-logs"])
_TRIES = 10


def free_port(preferred: int = 0) -> int:
    try:
        with socket.create_server(("127.0.0.1", preferred)) as probe:
            return int(probe.getsockname()[1])
    except OSError:
        return free_port()


def wait_for(what: str, check: Callable[[], T | None], seconds: float = 240) -> T:
    """Return the first true value that `check` gives."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(httpx.TransportError):
            if found := check():
                return found
        time.sleep(0.5)
    raise TimeoutError(f"Waited {seconds:.0f} seconds for {what}.")


class _Insistent(httpx.HTTPTransport):
    """Sends a request again when Airflow's own API answers it with a 500. One from Runchain is never hidden.

    Airflow commits its audit entry on the event loop, which another request that holds SQLite's lock needs in order to
    finish. So of two writes at once, one can wait out SQLite's five seconds, and fail before it has changed anything.
    """

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        for _ in range(_TRIES - 1):
            reply = super().handle_request(request)
            if reply.status_code != 500 or "/runchain/" in request.url.path:
                return reply
            reply.close()
        return super().handle_request(request)


class LocalAirflow:
    def __init__(
        self,
        home: Path,
        variables: Mapping[str, str],
        *,
        port: int = 0,
        base_path: str = "",
        programs: Path = Path(sys.executable).parent,
        triggerer: bool = False,
    ) -> None:
        """`home` holds a `dags` folder. `programs` is the `bin` folder of the environment to run."""
        port = free_port(port)
        self.home = home
        self.url = f"http://127.0.0.1:{port}{base_path}"
        self.password = secrets.token_urlsafe(9)
        self.api = httpx.Client(base_url=self.url, timeout=60, trust_env=False, transport=_Insistent())
        self._programs = programs
        self._components = list(_COMPONENTS)
        if triggerer:
            self._components.append(["triggerer", "--skip-serve-logs"])
        self._processes: dict[str, subprocess.Popen[bytes]] = {}
        # None of the user's own Airflow settings may leak in: they could point at a real database.
        ignored = ("AIRFLOW", "RUNCHAIN", "OPENLINEAGE", "PYTEST", "PYTHONPATH")
        self.variables = {name: value for name, value in os.environ.items() if not name.startswith(ignored)} | {
            "PATH": f"{programs}{os.pathsep}{os.environ['PATH']}",
            "NO_PROXY": "127.0.0.1",
            "AIRFLOW_HOME": str(home),
            "AIRFLOW__API__HOST": "127.0.0.1",
            "AIRFLOW__API__PORT": str(port),
            "AIRFLOW__API__BASE_URL": self.url,
            "AIRFLOW__API_AUTH__JWT_SECRET": secrets.token_hex(64),
            "AIRFLOW__CORE__LOAD_EXAMPLES": "False",
            "AIRFLOW__CORE__DAGS_ARE_PAUSED_AT_CREATION": "False",
            "AIRFLOW__CORE__PARALLELISM": "3",
            "AIRFLOW__CORE__MIN_SERIALIZED_DAG_UPDATE_INTERVAL": "0",
            "AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_USERS": f"{USER}:admin,viewer:viewer",
            "AIRFLOW__DAG_PROCESSOR__PARSING_PROCESSES": "1",
            **variables,
        }

    @contextmanager
    def running(self) -> Iterator["LocalAirflow"]:
        passwords = dict.fromkeys([USER, "viewer"], self.password)
        (self.home / "simple_auth_manager_passwords.json.generated").write_text(json.dumps(passwords))
        with ExitStack() as stack:
            stack.callback(self.api.close)
            stack.callback(lambda: _stop(list(self._processes.values())))
            if self._start(["db", "migrate"]).wait():
                raise RuntimeError(f"Airflow's database could not be made. See {self.home / 'db.log'}.")
            self._processes.clear()
            for arguments in self._components:
                self._start(arguments)
            wait_for(f"Airflow to start (its logs are in {self.home})", self._is_healthy)
            self.api.headers.update(self.log_in(USER))
            yield self

    def stop(self, component: str) -> None:
        _stop([self._processes.pop(component)])

    def start(self, component: str, **variables: str) -> None:
        """Start it again, with these variables on top of the others."""
        self._start(next(arguments for arguments in self._components if arguments[0] == component), variables)
        wait_for(f"the {component} to start", self._is_healthy)

    def log_in(self, user: str) -> dict[str, str]:
        reply = self.api.post("/auth/token", json={"username": user, "password": self.password}).raise_for_status()
        return {"Authorization": f"Bearer {reply.json()['access_token']}"}

    def get(self, path: str, **query: Any) -> Any:
        return self.api.get(path, params=query).raise_for_status().json()

    def runchain(self, path: str, **query: Any) -> Any:
        return self.get(f"/runchain/api/v1{path}", **query)

    def command(self, program: str, *arguments: str, **options: Any) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            [self._programs / program, *arguments], env=self.variables, text=True, check=True, **options
        )

    def trigger(self, dag_id: str, run_id: str, day: str | None = None, conf: Mapping[str, Any] | None = None) -> None:
        wait_for(f"DAG {dag_id} to be published", lambda: self.api.get(f"/api/v2/dags/{dag_id}").is_success)
        body = {"dag_run_id": run_id, "logical_date": day and f"{day}T00:00:00Z", "conf": conf or {}}
        self.api.post(f"/api/v2/dags/{dag_id}/dagRuns", json=body).raise_for_status()

    def await_end(self, dag_id: str, run_id: str) -> str:
        def ending() -> str | None:
            state = self.get(f"/api/v2/dags/{dag_id}/dagRuns/{quote(run_id)}")["state"]
            return str(state) if state in ("success", "failed") else None

        return wait_for(f"run {run_id} of {dag_id} to end", ending)

    def check_alive(self) -> None:
        for name, process in self._processes.items():
            if process.poll() is not None:
                raise RuntimeError(f"Airflow's {name} has stopped. See {self.home / name}.log.")

    def _is_healthy(self) -> bool:
        self.check_alive()
        health = self.api.get("/api/v2/monitor/health").json()
        return all(health[part]["status"] == "healthy" for part in ("scheduler", "dag_processor"))

    def _start(self, arguments: list[str], variables: Mapping[str, str] | None = None) -> subprocess.Popen[bytes]:
        # The others must outlast the API server's five seconds: see `_Insistent`. Waiting longer would not help it.
        patient = {"AIRFLOW__DATABASE__SQL_ALCHEMY_CONN": f"sqlite:///{self.home.resolve()}/airflow.db?timeout=60"}
        defaults = {} if arguments[0] == "api-server" else patient
        with (self.home / f"{arguments[0]}.log").open("ab") as log:
            # In a session of its own, so that Ctrl-C reaches only us, and we stop it in order.
            process = self._processes[arguments[0]] = subprocess.Popen(
                [self._programs / "airflow", *arguments],
                env={**defaults, **self.variables, **(variables or {})},
                cwd=self.home,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
        return process


def _stop(processes: list[subprocess.Popen[bytes]]) -> None:
    """Ask each component to stop, then kill whatever is left of it. Tasks run in sessions of their own."""
    family = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            family += psutil.Process(process.pid).children(recursive=True)
        process.terminate()
    for process in processes:
        with suppress(subprocess.TimeoutExpired):
            process.wait(5)
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
    for descendant in family:
        with suppress(psutil.NoSuchProcess):
            descendant.kill()
