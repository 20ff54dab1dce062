"""The status and the body that a user expects of their function, against a server on loopback."""

import threading
from http.server import HTTPServer

import pytest

from pipeline.errors import BuildFault
from pipeline.fission.calls import Caller, describe, plain_client, send
from pipeline.model import Invoke
from pipeline.settings.target import Calls
from tests.support.handlers import QuietHandler

TOKEN = "s3cret" * 50


class Echo(QuietHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(int(self.path[1:]))
        self.end_headers()
        self.wfile.write(body)


@pytest.fixture(scope="module")
def call():
    with HTTPServer(("127.0.0.1", 0), Echo) as server, plain_client(20) as client:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()

        def call(status, body, wanted, text):
            url, expected = (
                f"http://127.0.0.1:{server.server_port}/{status}",
                Calls(expect_status=wanted, expect_body=text),
            )
            caller = Caller(
                lambda _: send(client, "POST", url, {}, body),
                lambda said: said.replace(TOKEN, "***"),
                None,
                expected,
            )
            return caller.call().invoke

        yield call
        server.shutdown()


@pytest.mark.parametrize(
    ("status", "wanted", "text"),
    [
        (201, None, None),
        (200, 200, "é"),
        (200, None, "é"),
        (302, 302, None),
        (404, 404, "é"),
        (503, 503, None),
    ],
)
def test_the_expected_reply_is_an_answer(call, status, wanted, text):
    invoke = call(status, "héllo", wanted, text)
    assert (invoke.answered, invoke.status, invoke.error) == (True, status, None)


@pytest.mark.parametrize(
    ("status", "wanted", "text", "said"),
    [
        (200, 201, None, "answered 200, and 201 was expected"),
        (500, 200, None, "answered 500, and 200 was expected"),
        (200, None, "bye", "lacks the expected text. It starts: 'hello'"),
        (418, 418, "bye", "lacks the expected text"),
    ],
)
def test_another_reply_is_a_failure(call, status, wanted, text, said):
    with pytest.raises(BuildFault, match=said):
        call(status, "hello", wanted, text)


@pytest.mark.parametrize("status", [401, 403, 404, 429, 502, 503, 504])
def test_what_a_front_end_says_is_no_answer_and_blames_nobody(call, status):
    invoke = call(status, "try later", 200, "hello")
    assert (invoke.answered, invoke.error) == (False, "try later")


def test_no_part_of_a_long_token_is_quoted(call):
    with pytest.raises(BuildFault, match=r"starts: 'you sent \*\*\*'"):
        call(200, f"you sent {TOKEN}", None, "hello")


def test_a_librarys_sentence_is_quoted_without_its_full_stop():
    assert describe(Invoke(None, 0.1, None, 0, "Server disconnected.")) == "Server disconnected"
