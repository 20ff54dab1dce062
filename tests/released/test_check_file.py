"""A check file that was written for the first release. tests/e2e/test_released.py runs it."""


def test_the_file_is_a_check_by_its_name_and_its_imports_work(user):
    file = user.add_the_check()
    smoke = ("smoke", "--settings", "every-key.toml", "--format", "json", "--check")
    for document in user.documents("--dry", *smoke, "one-call", *smoke, "all"):
        assert "one-call" in " ".join(document["plan"])

    # A dry run need not import it.
    user.program = "-c"
    load = "import runpy, sys; print(runpy.run_path(sys.argv[1])['ORDER'])"
    assert user.documents(load, file, env={"PYTHONPATH": str(file.parents[3])}) == [7]
