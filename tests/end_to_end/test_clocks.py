"""A stopped clock gives what the run saw, in each zone that the code asks about."""

import pytest

SOURCE = """
    from datetime import datetime, timedelta, timezone

    def minutes_ahead():
        return round((datetime.now() - datetime.now(timezone.utc).replace(tzinfo=None)).total_seconds() / 60)

    def minutes_behind():
        return round((datetime.utcnow() - datetime.today()).total_seconds() / 60)

    def hour_in_the_shop():
        return datetime.now(timezone(timedelta(hours=-7))).hour
    """


@pytest.mark.parametrize(("zone", "minutes"), [("JST-9", 540), ("NST+3:30", -210)])
@pytest.mark.slow
def test_local_time_and_utc_differ_as_they_did_in_the_run(project, zone, minutes):
    driver = "from times import *\nminutes_ahead(), minutes_behind(), hour_in_the_shop()\n"

    project.write({"times.py": SOURCE}).carve(driver, TZ=zone)

    hour = project.records("call")[-1]["result"]
    tests = project.hand_over().read("tests/test_times.py")
    assert f"minutes_ahead() == {minutes}\n" in tests
    assert f"minutes_behind() == {-minutes}\n" in tests
    assert f"hour_in_the_shop() == {hour}\n" in tests
    project.pytest(TZ="AAA-5")
    assert project.misses("times.py", ("now(timezone.utc)", "now()"), ("utcnow()", "now()")) == []
