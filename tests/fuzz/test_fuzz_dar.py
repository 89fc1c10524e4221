from tests.fuzz.runner import short_run


def test_the_dar_reader_only_ever_refuses(tmp_path):
    short_run("fuzz_dar", 2000, tmp_path)
