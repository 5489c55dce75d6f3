"""A few weeks at the tool library."""

from datetime import timedelta

from lending.catalog import read_catalog
from lending.desk import Desk, UnavailableError

if __name__ == "__main__":
    desk = Desk(read_catalog("tools.csv"))
    for tool, member, days_late in [("drill", "Ada", 2), ("ladder", "Grace", 3), ("saw", "Alan", 30)]:
        due = desk.lend(tool, member)
        print(f"{member} borrows the {tool}, which leaves the {' and the '.join(desk.available())}")
        fee = desk.take_back(tool, on=due + timedelta(days=days_late))
        print(f"{member} is {days_late} days late, and pays {fee}")

    desk.lend("drill", "Grace", days=1)
    try:
        desk.lend("drill", "Alan")
    except UnavailableError as error:
        print(f"Alan must wait: {error}")
