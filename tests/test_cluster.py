"""A real scheduler and two worker processes, all on 127.0.0.1."""

import json
import os
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from distributed import Client
from folders import results
from reads import HEAVY

import clonaire
from clonaire.cli.main import main
from clonaire.runtime.executors import open_workers

LOCAL = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


@pytest.fixture
def cluster(tmp_path):
    """The address, and the processes: first the scheduler."""
    with ExitStack() as stack:

        def dask(*words):
            shared = (*LOCAL, "--scheduler-file", tmp_path / "scheduler.json")
            process = stack.enter_context(subprocess.Popen([sys.executable, "-m", "dask", *words, *shared]))
            stack.callback(process.kill)
            return process

        worker = ("worker", "--nthreads", "1", "--no-nanny", "--local-directory", tmp_path)
        processes = [dask("scheduler", "--port", "0"), dask(*worker), dask(*worker)]
        with Client(scheduler_file=tmp_path / "scheduler.json", set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
        yield json.loads((tmp_path / "scheduler.json").read_text())["address"], processes


def test_tables_are_those_of_a_local_run_though_a_worker_is_killed(cluster, tmp_path):
    address, processes = cluster
    clonaire.simulate(tmp_path / "s", protocol="study", layout="umi-pairs", reads=3000)
    sheet, options = tmp_path / "s.samples.tsv", {"umi": "N" * 12, "primers": tmp_path / "s.primers.fasta"}
    clonaire.run(sheet, tmp_path / "local", **options)
    with ThreadPoolExecutor() as background:
        running = background.submit(clonaire.run, sheet, tmp_path / "remote", scheduler=address, **options)
        while not running.done() and not (tmp_path / "remote/.partial/work/alleles/0.arrow").exists():
            time.sleep(0.01)
        processes[1].kill()
        assert not running.done()
        running.result(timeout=900)
    assert results(tmp_path / "remote") == results(tmp_path / "local")


def test_tasks_run_on_the_workers_and_a_lost_scheduler_is_named(cluster):
    address, processes = cluster
    with open_workers(None, address) as workers:
        assert set(workers.map(os.readlink, ["/proc/self"] * 20)) <= {str(one.pid) for one in processes[1:]}
        sleeping = workers.map(time.sleep, [0.1] * 500)
        next(sleeping)
        processes[0].kill()
        with pytest.raises(clonaire.ClusterError, match="has stopped answering"):
            list(sleeping)


def test_a_scheduler_that_does_not_answer(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("clonaire.runtime.cluster._PATIENCE", 1)
    (tmp_path / "r.fa").write_text(f">a\n{HEAVY}\n")
    with socket.create_server(("127.0.0.1", 0)) as silent, pytest.raises(SystemExit, match="1"):
        main(
            [
                "run",
                str(tmp_path / "r.fa"),
                "-o",
                str(tmp_path / "out"),
                "--scheduler",
                "tcp://{}:{}".format(*silent.getsockname()),
            ]
        )
    assert "error: No Dask scheduler answers at tcp://127.0.0.1" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_a_worker_that_cannot_see_the_folder_is_named(cluster, tmp_path):
    with open_workers(None, cluster[0]) as workers:
        workers.share(tmp_path)
        assert list(workers.map(len, [bytes(1 << 20)])) == [1 << 20]
        assert not list((tmp_path / "tasks").iterdir())
        (tmp_path / "tasks").rmdir()
        with pytest.raises(clonaire.ClusterError, match="Put the output on a disk that all workers share"):
            list(workers.map(len, ["small"]))


def test_a_scheduler_without_clonaire_is_named(cluster):
    with Client(cluster[0], set_as_default=False) as client:
        client.run_on_scheduler(exec, "import sys; sys.modules['clonaire'] = None")
    with pytest.raises(clonaire.ClusterError, match="has no clonaire"):
        open_workers(None, cluster[0])
