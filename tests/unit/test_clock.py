import os
import subprocess
import sys
import textwrap
from pathlib import Path

import testcarve_runtime

PRELUDE = """
import copy, dataclasses, pickle, time
from datetime import date, datetime, timedelta, timezone
from unittest.mock import patch
from testcarve_runtime.worker.clock import shift

DAY = 86400
start = time.time()
"""


def check(code):
    env = {**os.environ, "PYTHONPATH": str(Path(testcarve_runtime.__file__).parents[1])}
    done = subprocess.run([sys.executable, "-c", PRELUDE + textwrap.dedent(code)], env=env, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()


def test_every_wall_clock_moves_and_the_monotonic_one_does_not():
    check("""
        ticks = time.monotonic()
        for _ in range(100):  # long enough for the interpreter to cache the method
            datetime.now()
        shift(400 * DAY)
        shift(400 * DAY)

        @dataclasses.dataclass
        class Order:
            placed: datetime = dataclasses.field(default_factory=datetime.now)

        def parsed(text):
            return time.mktime(time.strptime(text))

        readings = [
            time.time(), time.time_ns() / 1e9, time.clock_gettime(time.CLOCK_REALTIME),
            time.mktime(time.localtime()), time.mktime(time.localtime(None)), time.mktime(time.gmtime()),
            parsed(time.ctime()), parsed(time.asctime()), parsed(time.strftime("%a %b %d %H:%M:%S %Y")),
            datetime.now().timestamp(), datetime.now(tz=timezone.utc).timestamp(), datetime.utcnow().timestamp(),
            datetime.today().timestamp(), time.mktime(date.today().timetuple()), Order().placed.timestamp(),
        ]
        assert all(abs(reading - start - 800 * DAY) < 2 * DAY for reading in readings), readings
        assert time.monotonic() - ticks < DAY
        assert time.strftime("%Y", time.gmtime(0)) == "1970"
    """)


def test_types_and_functions_act_as_the_real_ones():
    check("""
        shift(800 * DAY)
        import datetime as module, logging

        class Moment(datetime):
            pass

        assert module.datetime is datetime and type(datetime.now()) is datetime and type(date.today()) is date
        for moment in (Moment.now(), Moment.utcnow(), Moment.today()):
            assert type(moment) is Moment and moment.timestamp() > start + 798 * DAY
        assert logging.Formatter("%(asctime)s").format(logging.makeLogRecord({}))
        assert pickle.loads(pickle.dumps(time.time)) is copy.deepcopy(time.time) is time.time
    """)


def test_a_stand_in_for_time_has_the_reach_it_has_without_a_shift():
    check("""
        def followers():
            with patch("time.time", return_value=5 * DAY):
                return [read().year == 1970 for read in (date.today, datetime.today, datetime.now)]

        before = followers()
        shift(800 * DAY)
        assert followers() == before
    """)
