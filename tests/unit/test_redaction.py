import base64
import json
import random
import shutil
import subprocess
from pathlib import Path
from urllib.parse import quote, quote_plus, unquote, urlsplit

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from testcarve_runtime.redaction import Redactor

DATA = Path(__file__).parents[2] / "runtimes" / "redaction"
VECTORS = json.loads((DATA / "vectors.json").read_text(encoding="utf-8"))
SECRET = 'Corr3ct horse/"é"+91'
quick = settings(max_examples=150, derandomize=True, deadline=None, database=None)
any_text = st.text(st.characters(exclude_categories=()), max_size=40)


@pytest.fixture
def redactor():
    return Redactor(b"salt")


def sizes(text):
    return len(text), len(text.encode("utf-8", "surrogatepass")), len(json.dumps(text))


@pytest.mark.parametrize("vector", VECTORS["secrets"], ids=lambda vector: vector["about"])
def test_replaces_exactly_the_secret(redactor, vector):
    before, secret, after = ("".join(vector[part]) for part in ("before", "secret", "after"))
    text = before + secret + after
    assert redactor.secrets_in(text, vector["name"]) == [secret]
    assert redactor.scrub(text) is text

    result = redactor.text(text, vector["name"])

    assert secret not in result
    assert result.startswith(before + vector["keeps"]) and result.endswith(after)
    assert sizes(result) == sizes(text)
    assert redactor.replaced == 1
    assert redactor.text(result, vector["name"]) is result
    assert Redactor(b"salt").text(text, vector["name"]) == result


@pytest.mark.parametrize("vector", VECTORS["clean"], ids=lambda vector: "".join(vector["text"]))
def test_leaves_look_alikes(redactor, vector):
    text = "".join(vector["text"])
    assert redactor.text(text, vector["name"]) is text


def test_names(redactor):
    assert [name for name in VECTORS["secret_names"] if not redactor.is_secret_name(name)] == []
    assert [name for name in VECTORS["other_names"] if redactor.is_secret_name(name)] == []


def test_names_of_results(redactor):
    def has_secret_result(function):
        return redactor.is_secret_name(redactor.name_of_result(function) or "")

    assert [name for name in VECTORS["functions_with_secret_result"] if not has_secret_result(name)] == []
    assert [name for name in VECTORS["other_functions"] if has_secret_result(name)] == []


def test_prompts(redactor):
    def asks_for_secret(prompt):
        return redactor.is_secret_name(redactor.name_of_answer(prompt) or "")

    assert [prompt for prompt in VECTORS["prompts_for_secret"] if not asks_for_secret(prompt)] == []
    assert [prompt for prompt in VECTORS["other_prompts"] if asks_for_secret(prompt)] == []


@pytest.mark.parametrize(("name", "value"), VECTORS["secret_constants"] + VECTORS["other_constants"])
def test_constants(redactor, name, value):
    redactor.learn_constant(value, name)
    assert redactor.knows(value) == ([name, value] in VECTORS["secret_constants"])


def test_extra_names_are_globs_in_any_case():
    redactor = Redactor(b"salt", ["door_*"])
    assert redactor.is_secret_name("DOOR_CODE") and redactor.is_secret_name("doorCode")
    assert redactor.secrets_in("open door_code=4711 now") == ["4711"]


def test_another_salt_gives_another_stand_in():
    assert Redactor(b"a").text(SECRET, "password") != Redactor(b"b").text(SECRET, "password")


@pytest.mark.parametrize(
    "spell",
    [
        str,
        str.upper,
        str.lower,
        repr,
        quote,
        quote_plus,
        json.dumps,
        lambda text: repr(text.encode()),
        lambda text: text.encode().hex(),
        lambda text: base64.b64encode(text.encode()).decode(),
        lambda text: base64.b64encode(f"ada:{text}".encode()).decode(),
        lambda text: base64.urlsafe_b64encode(f"adam:{text}".encode()).decode(),
    ],
)
def test_a_known_secret_is_replaced_in_other_forms(redactor, spell):
    text = f"saw {spell(SECRET)} here"
    assert redactor.text(text) is text
    stand_in = redactor.text(SECRET, "password")
    assert redactor.text(text) == redactor.scrub(text) == f"saw {spell(stand_in)} here"


def test_a_password_from_a_url_agrees_with_its_decoded_form(redactor):
    url = redactor.text("redis://app:p%40ss-w0rd@localhost/0")
    assert unquote(urlsplit(url).password) == redactor.text("p@ss-w0rd") != "p@ss-w0rd"


@pytest.mark.parametrize("word", ["abc", "admin", "postgres", "123456"])
def test_short_and_common_secrets_are_not_replaced_inside_text(redactor, word):
    stand_in = redactor.text(word, "password")
    assert redactor.text(word) == stand_in != word
    assert redactor.text(f"the {word} page") == f"the {word} page"
    assert word not in dict(redactor.take_fresh())


def test_short_secrets_get_different_stand_ins(redactor):
    assert len({redactor.text(f"p{number}", "password") for number in range(10)}) == 10


def test_hex_stays_hex(redactor):
    assert len(bytes.fromhex(redactor.text("9fceb02d0ae598e9", "api_key"))) == 8


def test_basic_auth_holds_the_stand_in_of_the_password(redactor):
    header = redactor.text("Basic " + base64.b64encode(b"ada:pw1").decode(), "Authorization")
    assert base64.b64decode(header[6:], validate=True).decode() == "ada:" + redactor.text("pw1") != "ada:pw1"


def test_a_jwt_keeps_its_claims_but_for_secrets(redactor):
    parts = [b'{"alg":"HS256"}', b'{"sub":"ada","password":"hunter22"}', bytes(range(32))]
    token = ".".join(base64.urlsafe_b64encode(part).decode().rstrip("=") for part in parts)
    header, claims, signature = (base64.urlsafe_b64decode(part + "==") for part in redactor.text(token).split("."))
    assert header == parts[0] and signature != parts[2]
    assert json.loads(claims) == {"sub": "ada", "password": redactor.text("hunter22", "password")}


def test_json_under_a_secret_name_still_parses(redactor):
    result = json.loads(redactor.text('{"user": "ada", "password": "hunter22", "tls": true}', "secret"))
    assert result["password"] == redactor.text("hunter22") != "hunter22"


def test_environment(redactor):
    environ = {"SERVICE_TOKEN": "tok-5f1c9e", "PWD": "/srv/app1", "OLDPWD": "/srv/app2", "CI_SECRET": "1"}
    redactor.learn_environment({**environ, "DATABASE_URL": "postgres://a:hunter22@db/x"})
    assert redactor.replaced == 0
    changed = [value for value in [*environ.values(), "hunter22"] if redactor.scrub(value) != value]
    assert changed == ["tok-5f1c9e", "hunter22"]


def test_bytes(redactor):
    clean, key = b"\xff\x00plain", bytes(range(120, 152))
    assert redactor.data(clean) is clean
    stand_in = redactor.text(SECRET, "password").encode()
    assert redactor.data(SECRET.encode()) == stand_in
    assert redactor.data(b"\xff" + SECRET.encode()) == b"\xff" + stand_in
    other = redactor.data(key, "secret_key")
    assert other != key and len(other) == len(key)
    assert redactor.text(key.hex()) == other.hex()
    assert redactor.data(other, "secret_key") is other


def test_thousands_of_secrets(redactor):
    source = random.Random(1)
    secrets = [f"key-{source.getrandbits(64):016x}" for _ in range(2000)]
    stand_ins = [redactor.text(secret, "api_key") for secret in secrets]
    assert redactor.scrub("|".join(secrets)) == "|".join(stand_ins)


@pytest.mark.parametrize("unit", ["a", " ", "key=", "password:", "-eyJ", "://a:", 'token="\\', "cookie:", "pwd=/ "])
def test_long_repetitive_text_finishes(redactor, unit):
    text = "token: " + unit * 20_000
    assert len(redactor.text(text)) == len(text)


def test_the_global_random_state_is_untouched(redactor):
    state = random.getstate()
    redactor.text(SECRET, "password")
    assert random.getstate() == state


@quick
@given(any_text, st.sampled_from([None, "password", "token", "Cookie", "Authorization"]), any_text)
def test_any_text_keeps_its_size_and_settles(value, name, inner):
    redactor = Redactor(b"salt")
    for text in (value, f"{value} password={inner}"):
        result = redactor.text(text, name)
        assert sizes(result) == sizes(text)
    result = redactor.text(value, name)
    assert redactor.text(result, name) == result
    assert all(sizes(real)[1:] == sizes(stand_in)[1:] for real, stand_in in redactor.take_fresh())
    assert redactor.take_fresh() == []


@quick
@given(st.binary(max_size=40), st.sampled_from([None, "secret"]))
def test_any_bytes_keep_their_length(value, name):
    assert len(Redactor(b"salt").data(value, name)) == len(value)


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node")
def test_the_patterns_compile_in_javascript():
    script = """const rules = require(process.argv[1]);
    const listed = [...rules.shapes, ...rules.name_kinds].map((rule) => rule.pattern);
    for (const pattern of [...Object.values(rules.patterns), ...listed]) new RegExp(pattern);"""
    subprocess.run(["node", "-e", script, DATA / "rules.json"], check=True)
