import os
import subprocess
import sys

from twinloop.hardware.priority import real_time_priority


def policy():
    return os.sched_getscheduler(0) & ~os.SCHED_RESET_ON_FORK


def test_priority_is_taken_where_allowed_kept_from_children_and_given_back():
    allowed = subprocess.run(["chrt", "--rr", "1", "true"], capture_output=True).returncode == 0
    child = [sys.executable, "-c", "import os; print(os.sched_getscheduler(0))"]
    with real_time_priority():
        assert policy() == (os.SCHED_RR if allowed else os.SCHED_OTHER)
        assert int(subprocess.check_output(child)) == os.SCHED_OTHER
    assert policy() == os.SCHED_OTHER
