import threading

import pytest

from clonaire.runtime.executors import Workers


@pytest.mark.parametrize("threads", [1, 2])
def test_items_made_ahead_keep_their_order_and_their_error(threads):
    makers, taken = set(), []

    def items():
        for item in (None, 0, [], 3):
            makers.add(threading.current_thread())
            yield item
        raise OSError("full")

    with Workers(threads) as workers, pytest.raises(OSError, match="full"):
        taken.extend(workers.ahead(items()))
    assert taken == [None, 0, [], 3]
    assert (makers == {threading.current_thread()}) == (threads == 1)


@pytest.mark.parametrize(
    ("files", "most"),
    [
        ({"cpu.max": "50000 100000"}, 1),
        ({"cpu.max": "250000 100000"}, 3),
        ({"cpu.max": "max 100000"}, 64),
        ({"cpu/cpu.cfs_quota_us": "200000", "cpu/cpu.cfs_period_us": "100000"}, 2),
        ({"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 64),
    ],
)
def test_a_container_gets_as_many_threads_as_its_quota_allows(tmp_path, monkeypatch, files, most):
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text + "\n")
    monkeypatch.setattr("clonaire.runtime.executors._CGROUP", tmp_path)
    monkeypatch.setattr("os.sched_getaffinity", lambda process: range(64), raising=False)
    assert Workers().count == most
