"""The scan of what is sent finds secrets as source spells them, and leaves code as it is."""

import pytest

from testcarve.ai.scanning import with_secrets_of, without_secrets, without_values
from testcarve.languages.python.failures.literals import new_redactor

SECRET = "Tq81made-up77Kd"
_CODE = """
def sign_in(self, form, api_key: Key, settings):
    password = form.password
    self.api_key = api_key
    return Client(api_key=api_key, password=settings.password, headers={"secret": secret})
"""


@pytest.mark.parametrize(
    "form",
    [
        'SECRET_KEY = (\n    "{}"\n)',
        'SECRET_KEY: str = (\n    "first-half-0815"\n    "{}"\n)',
        'API_TOKEN = """{}"""',
        'settings = {{"password": (\n    "{}"\n)}}',
        'AUTH = ("admin", "{}")',
        'requests.get(url, auth=HTTPBasicAuth(user, "{}"))',
        'let text = r#"\npassword: {}\n"#;',
        "x = y  # DB_PASSWORD={}",
        'EXAMPLE = """\nDB_PASSWORD={}\n"""',
    ],
)
def test_a_secret_in_source_is_replaced_and_can_be_put_back(form):
    source, redactor = form.format(SECRET), new_redactor(())

    shown, failure = without_secrets([source, f"E  assert {SECRET!r} == ''"], redactor, [source])

    assert SECRET not in shown + failure
    assert len(shown) == len(source)
    assert "#" in source or with_secrets_of(source, shown, redactor) == source


def test_code_stays_also_where_a_failure_quotes_it():
    failure = f">       password = form.password\npassword = {SECRET}\n"

    code, shown = without_secrets([_CODE, failure], new_redactor(()), [_CODE])

    assert code == _CODE
    assert shown.startswith(">       password = form.password\n")
    assert SECRET not in shown


@pytest.mark.parametrize("shown", ["'Dear MARGUE...LARAN'", "'Dear MARGUERITE OYELARAN'", '"...laran"'])
def test_a_recorded_text_is_masked_in_another_case_or_shortened(shown):
    masked = without_values(f"assert {shown} == 'Dear...'", {"Marguerite Oyelaran"}, "Dear")

    assert "margue" not in masked.lower()
    assert "laran" not in masked.lower()
    assert masked.endswith(" == 'Dear...'")
