"""`--through`, `--when` and `--target`."""

import pytest

from node_projects import titles

_BANK = """
    class Account {
      #balance = 0;
      deposit(amount) {
        this.#balance += amount;
      }
      withdraw(amount) {
        // never more than there is
        const taken = Math.min(amount, this.#balance);
        this.#balance -= taken;
        return taken;
      }
    }
    function fee(amount) {
      if (amount > 0) return amount / 100;
      return 0;
    }
    const charge = (amount) => amount + fee(amount);
    module.exports = { Account, charge };
    """
_RUN = """
    const { Account, charge } = require("./bank.js");
    for (let round = 0; round < 3000; round++) {
      const account = new Account();
      account.deposit(round);
      account.withdraw(round === 2900 ? 777 : 1);
      charge(round % 3);
    }
    charge(5000);
    """


@pytest.fixture
def bank(package):
    return package.write({"bank.js": _BANK})


def kept(project):
    calls = (call for call in project.records("call") if not call.get("supporting"))
    return [(call["symbol"].partition("::")[2], *(value for _, value in call["args"])) for call in calls]


def test_a_late_call_that_passes_the_line_is_kept_with_its_history(bank):
    bank.testcarve("record", "--through", "bank.js:9", "--when", "taken > 500", "--", "node", "-e", _RUN)

    assert kept(bank) == [("Account.withdraw", 777)]
    assert titles(bank.json("generate", "--apply")) == ["Account.withdraw"]
    assert "deposit(2900)" in bank.read("test/bank.test.js")
    assert not any(b"taken > 500" in file.read_bytes() for file in bank.root.rglob("*") if file.is_file())


def test_callers_that_were_no_longer_recorded_are_kept_too(bank):
    bank.testcarve("record", "--through", "bank.js:14", "--when", "amount > 99", "--", "node", "-e", _RUN)

    assert kept(bank) == [("fee", 5000), ("charge", 5000)]


def test_each_distinct_call_of_a_target_is_kept(bank):
    bank.testcarve("record", "--target", "bank.js::charge", "--", "node", "-e", _RUN)

    assert kept(bank) == [("charge", 0), ("charge", 1), ("charge", 2), ("charge", 5000)]


def test_a_condition_that_throws_counts_as_false(bank):
    done = bank.testcarve("record", "--through", "bank.js:17", "--when", "nope", "--", "node", "-e", _RUN, status=3)

    assert "--when threw ReferenceError" in done.stderr


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--through", "bank.js:7"], "starts no code"),
        (["--through", "bank.js:18"], "is in no function"),
        (["--through", "bank.js:9", "--when", "1) || (2"], "no JavaScript expression"),
        (["--target", "bank.js::withdraw"], "did you mean Account.withdraw?"),
    ],
)
def test_what_cannot_work_is_refused_before_anything_runs(bank, options, said):
    assert said in bank.testcarve("record", *options, "--", "node", "-e", _RUN, status=2).stderr
