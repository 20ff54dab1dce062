import pytest

from pipeline.errors import UsageError
from pipeline.settings.target import Calls
from pipeline.settings.token import read_token

TOKEN = "s3cr3t#//a+b=="

CROWDED = f"""# api_token = "old"
/* api_token = "older"
api_token = "oldest" */
other_api_token = "no" // {{
nested = {{
  api_token = "inner"
}}
script = <<-EOT
  api_token = "quoted"
  EOT
  api_token   =   "{TOKEN}"  # current
"""


def from_file(tmp_path, name, text, key=None, encoding="utf-8"):
    (tmp_path / name).write_bytes(text.encode(encoding))
    return read_token(Calls(token_file=tmp_path / name, token_key=key), {})


def test_without_a_source_there_is_no_token():
    assert read_token(Calls(), {}) is None


def test_a_variable_is_read_without_its_stray_spaces():
    assert read_token(Calls(token_env="T"), {"T": f" {TOKEN}\r\n"}) == TOKEN


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le"])
@pytest.mark.parametrize(
    ("name", "text", "key"),
    [
        ("token", TOKEN, None),
        ("token", f"# from the portal\n\n  '{TOKEN}' \n", None),
        ("token", f"Bearer {TOKEN}\n", None),
        ("terraform.tfvars", CROWDED, None),
        ("terraform.tfvars", f"api_token\u00a0= \u201c{TOKEN}\u201d", None),
        ("terraform.tfvars", f"api_token = <<E\n{TOKEN}\nE\n", None),
        ("terraform.tfvars", f'api_token = "no"\nfn_token = "{TOKEN}"', "fn_token"),
        ("terraform.tfvars.bak", f'api_token="{TOKEN}"', None),
        (".env", f"export TOKEN='{TOKEN}'\n", "TOKEN"),
        ("prod.tfvars.json", f'{{"a": {{"api_token": "no"}},\n"api_token": "{TOKEN}"}}', None),
    ],
)
def test_a_file_gives_the_token_however_it_was_saved(tmp_path, name, text, key, encoding):
    assert from_file(tmp_path, name, text.replace("\n", "\r\n"), key, encoding) == TOKEN


def test_a_string_that_is_never_closed_ends_with_its_line(tmp_path):
    # Were its escaped quotes scanned again, the brace among them would nest the token.
    quotes = '\\"' * 20_000
    assert from_file(tmp_path, "a.tfvars", f'note = "{quotes}{{\napi_token = "{TOKEN}"') == TOKEN


@pytest.mark.parametrize("quotes", ['"', "'", '\\"'])
def test_a_file_of_quotes_is_refused(tmp_path, quotes):
    with pytest.raises(UsageError, match="not plain text"):
        from_file(tmp_path, "a.tfvars", "api_token = " + quotes * 40_000)


def test_padded_base64_is_not_taken_for_an_assignment(tmp_path):
    assert from_file(tmp_path, "token", "YWJj==\n") == "YWJj=="


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("token", " \n", "is empty"),
        ("token", "s3cr3t\ns3cr3t\n", "has 2 lines"),
        ("token", "s3cr3t and more", "is no token"),
        ("a.tfvars", 'token = "s3cr3t"', "does not set api_token"),
        ("a.tfvars", 'api_token = "s3cr3t"\napi_token = "s3cr3t2"', "more than once"),
        ("a.tfvars", 'api_token = "s3cr3t', "not plain text"),
        ("a.tfvars", 'api_token = "${s3cr3t}"', "not plain text"),
        ("a.tfvars", 'api_token = ["s3cr3t"]', "not plain text"),
        ("a.tfvars.json", '{"api_token": "s3cr3t",}', "not valid JSON"),
    ],
)
def test_a_wrong_file_is_explained_without_its_content(tmp_path, name, text, said):
    with pytest.raises(UsageError, match=said) as caught:
        from_file(tmp_path, name, text)
    assert "s3cr3t" not in str(caught.value)


def test_a_token_pasted_in_place_of_its_source_is_not_echoed(tmp_path):
    for calls in (Calls(token_env="s3cr3t"), Calls(token_file=tmp_path / "s3cr3t")):
        with pytest.raises(UsageError) as caught:
            read_token(calls, {})
        assert "s3cr3t" not in str(caught.value)
