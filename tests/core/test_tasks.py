import threading
from concurrent.futures import ThreadPoolExecutor

import numpy  # noqa: F401 (it loads BLAS)
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from radiotread.core.blas import one_blas_thread
from radiotread.core.tasks import each, working_on


def blas_threads():
    return {library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"}


def test_results_come_in_order_and_only_a_few_inputs_are_held():
    drawn = []
    with working_on(None):
        results = each(pow, (drawn.append(n) or (n, 2) for n in range(1000)))
        assert next(results) == 0
        assert len(drawn) < 100
        assert list(results) == [n**2 for n in range(1, 1000)]


def test_a_task_does_its_own_subtasks_so_that_one_worker_is_enough():
    def outer():
        with working_on(None):
            return threading.get_ident(), *each(threading.get_ident, [(), ()])

    with ThreadPoolExecutor(1) as worker, working_on(worker):
        (threads,) = each(outer, [()])
    assert len(set(threads)) == 1
    assert threads[0] != threading.get_ident()


def test_a_failure_is_raised_and_later_tasks_are_not_started():
    started = []
    with pytest.raises(ZeroDivisionError), working_on(None):
        list(each(lambda n: started.append(n) or 1 / n, ((n,) for n in range(1000))))
    assert len(started) < 100


def test_the_blas_limit_lasts_until_its_last_holder_leaves():
    with threadpool_limits(2, "blas"):
        before, first, second = blas_threads(), one_blas_thread(), one_blas_thread()
        first.__enter__(), second.__enter__()
        first.__exit__(None, None, None)
        assert blas_threads() == {1}
        second.__exit__(None, None, None)
        assert blas_threads() == before
