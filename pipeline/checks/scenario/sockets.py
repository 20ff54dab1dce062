"""A conversation over a WebSocket, through the router."""

import contextlib
import itertools
import socket
import time
from collections.abc import Mapping
from urllib.parse import urlsplit

import websocket

from pipeline.checks.scenario.format import WebSocketStep
from pipeline.checks.scenario.matching import StepOutput
from pipeline.errors import BuildFault, NoAnswer
from pipeline.waiting import drop_if_unwanted


def converse(url: str, headers: Mapping[str, str], step: WebSocketStep, seconds: float) -> StepOutput:
    """Each message must get a reply within `seconds`. The text is the replies, one on each line."""
    address, replies, began = urlsplit(url), list[str](), time.monotonic()
    try:
        # With a socket of ours, the library asks no proxy.
        with (
            socket.create_connection((address.hostname, address.port or 80), seconds) as line,
            contextlib.closing(
                websocket.create_connection(
                    address._replace(scheme="ws").geturl(),
                    socket=line,
                    timeout=seconds,
                    host=headers.get("Host"),
                    header={name: value for name, value in headers.items() if name != "Host"},
                )
            ) as channel,
        ):
            for number, message in enumerate(itertools.cycle(step.send)):
                if number >= len(step.send) and time.monotonic() - began >= (step.lasting or 0):
                    break
                time.sleep(step.every if number else 0)
                drop_if_unwanted()
                channel.send(message)
                kind, reply = channel.recv_data()
                if kind == websocket.ABNF.OPCODE_CLOSE:
                    raise websocket.WebSocketConnectionClosedException("the function closed it")
                replies.append(reply.decode(errors="replace"))
    except websocket.WebSocketBadStatusException as error:
        raise NoAnswer(f"expected a WebSocket, and saw status {error.status_code}.") from error
    except (websocket.WebSocketException, OSError) as error:
        after = f"{time.monotonic() - began:.0f} s and {len(replies)} replies"
        raise BuildFault(
            f"expected the WebSocket to stay open, and it ended after {after}: {error}.", "cut"
        ) from error
    return StepOutput(text="\n".join(replies))
