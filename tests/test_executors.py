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
