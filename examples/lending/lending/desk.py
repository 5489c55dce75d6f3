"""The front desk, which knows who has what."""

from datetime import date, timedelta

from lending.fees import late_fee


class UnavailableError(Exception):
    pass


class Desk:
    def __init__(self, tools):
        self._tools = {tool.name: tool for tool in tools}
        self._loans = {}

    def available(self):
        return sorted(name for name in self._tools if name not in self._loans)

    def lend(self, name, member, days=7):
        """Returns the day on which the tool is due."""
        if name in self._loans:
            raise UnavailableError(f"{self._loans[name][0]} has the {name}")
        due = date.today() + timedelta(days=days)
        self._loans[name] = (member, due)
        return due

    def take_back(self, name, on):
        """Returns the fee."""
        _, due = self._loans.pop(name)
        return late_fee((on - due).days, self._tools[name].deposit)
