import random
import string

import pytest

from pipeline.patch.patches import make_patch
from pipeline.text import decode, encoding_of

MARKED = ["utf-8-sig", "utf-16", "utf-32"]
ENCODINGS = ["utf-8", *MARKED, "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be", "cp1252"]


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_short_files_and_tokens_are_read_in_every_encoding(encoding):
    chance = random.Random(1)
    tokens = ["".join(chance.choices(string.printable[:94], k=chance.randint(2, 40))) for _ in range(100)]
    for text in ["", "ab", "tok", "café", "# é\n", "a “x” costs €5", "# coding: latin-1\né", *tokens]:
        assert decode(text.encode(encoding)) == text


def test_valid_utf8_is_always_read_as_utf8():
    chance = random.Random(2)
    texts = ["".join(chance.choices("aZ$ \n\x1béÃ©Ж中🙂", k=chance.randint(1, 12))) for _ in range(500)]
    for text in [*texts, "a log with a hole: \0\0\0\0, and more lines after it\n"]:
        assert decode(text.encode()) == text


@pytest.mark.parametrize("encoding", ["utf-8", *MARKED])
def test_a_token_of_one_character_is_read(encoding):
    assert [decode(letter.encode(encoding)) for letter in string.printable[:94]] == [*string.printable[:94]]


def test_a_stray_byte_leaves_the_utf8_around_it_alone():
    assert decode(b"# 5 \x80\nname = 'caf\xc3\xa9'\n") == "# 5 €\nname = 'café'\n"


def test_a_log_that_begins_with_a_hole_is_utf8():
    assert encoding_of(bytes(100) + b"a line\n") == "utf-8"


def test_any_bytes_give_some_text():
    assert decode(b"a\x81\xff").startswith("a")


@pytest.mark.parametrize("encoding", ENCODINGS[:-1])
def test_a_sample_may_end_in_the_middle_of_a_character(encoding):
    text = "the pod said é中🙂\n" * 4
    data = text.encode(encoding)
    for end in range(len(data) // 2, len(data)):
        assert data.decode(encoding_of(data[:end])) == text


@pytest.mark.parametrize(("name", "stray"), [("a.go", "’".encode()), ("a.txt", b"\x92")])  # noqa: RUF001
def test_one_stray_byte_leaves_the_rest_of_a_patch_alone(name, stray):
    start = f"--- /dev/null\n+++ b/{name}\n@@ -0,0 +1,2 @@\n+// é\n+// é".encode()
    assert make_patch("p", start + b"\x92\n").text == start + stray + b"\n"
