import re

from testcarve.verify.varying import pattern


def test_a_varying_year_is_matched_as_digits():
    assert pattern("due 2026-12-26", "due 2028-02-03") == r"due \d{4}-\d+-\d+"


def test_a_token_that_happens_to_be_all_digits_may_have_letters():
    assert re.fullmatch(pattern("id 4821", "id 9034"), "id 7fa3")
