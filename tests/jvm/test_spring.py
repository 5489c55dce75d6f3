"""The example in Spring Boot and JPA, driven over HTTP."""

import json
import re
import shutil
import signal
import subprocess
from contextlib import closing, contextmanager, nullcontext
from http.client import HTTPConnection

import pytest

from jvm_projects import MAVEN, free_port, missed, with_jdk
from projects import REPOSITORY, TESTCARVE
from stored_runs import installed

MAIN = "src/main/java/orders"
_TEA, _POT = ({"product": name, "quantity": 2, "price": price} for name, price in (("tea", 3.5), ("pot", 30)))
_REQUESTS = (
    ("POST", "/orders", {"customer": " Ada ", "items": [_TEA]}, 201),
    ("POST", "/orders", {"customer": "Bo", "items": [_TEA, _POT]}, 201),
    ("POST", "/orders", {"customer": "Cy", "items": []}, 409),
    ("GET", "/orders/2", None, 200),
    ("GET", "/orders/9", None, 404),
    ("POST", "/orders/1/cancellation", None, 200),
    ("POST", "/orders/1/cancellation", None, 409),
    ("DELETE", "/orders/2", None, 200),
)


def drive(port, requests):
    for method, path, body, status in requests:
        with closing(HTTPConnection("127.0.0.1", port)) as connection:
            connection.request(method, path, body and json.dumps(body), {"Content-Type": "application/json"})
            assert connection.getresponse().status == status


@contextmanager
def running(project, command, awaited):
    """Gives what matches the `awaited` pattern in its output."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, cwd=project.root, env=project.environment(), **pipes) as process:
        try:
            yield next(found[1] for line in process.stdout if (found := re.search(awaited, line)))
        finally:
            process.send_signal(signal.SIGTERM)
            process.communicate()


@pytest.mark.slow
@pytest.mark.parametrize("way", ["started", "joined"])
def test_requests_become_unit_tests_with_mocks_in_place_of_proxies(project, way):
    installed("mvn")
    shutil.copytree(REPOSITORY / "examples" / "orders", project.root, dirs_exist_ok=True)
    with_jdk(project).run("mvn", "-q", "-B", "package")
    address, application = f"127.0.0.1:{free_port()}", ("-jar", "target/orders.jar", "--server.port=0")
    debugging = f"-agentlib:jdwp=transport=dt_socket,server=y,suspend=n,address={address}"
    command = (TESTCARVE, "record", "--", "java") if way == "started" else ("java", debugging)
    joining = running(project, (TESTCARVE, "record", "--jdwp", address), "(joined)")
    with running(project, (*command, *application), r"started on port (\d+)") as port:
        with joining if way == "joined" else nullcontext():
            drive(int(port), _REQUESTS[:-1])
        drive(int(port), _REQUESTS[-1:])  # Spring has yet to look at this handler's parameters

    project.json("generate", "--apply")

    assert "POST /orders/1/cancellation" in [flow["label"] for flow in project.records("flow")]
    text = project.read("src/test/java/orders/OrderingTest.java")
    assert "Purchases purchases = mock(Purchases.class);" in text
    assert ("verify(purchases).deleteById(2L);" in text) == (way == "started")
    assert "setField(item" not in project.read("src/test/java/orders/PricingTest.java")
    assert "getStatusCodeValue" not in project.read("src/test/java/orders/OrderControllerTest.java")
    breaks = (
        (f"{MAIN}/Ordering.java", "customer.strip()", "customer"),
        (f"{MAIN}/Ordering.java", "purchase.cancel();", ""),
        (f"{MAIN}/Pricing.java", "sum.add(shipping)", "sum"),
        (f"{MAIN}/OrderController.java", "HttpStatus.CREATED", "HttpStatus.OK"),
    )
    assert missed(project.hand_over(), MAVEN, *breaks[: None if way == "started" else 1]) == []
