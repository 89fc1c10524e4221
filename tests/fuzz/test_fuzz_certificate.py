from tests.fuzz.runner import short_run


def test_no_certificate_crashes_the_checker_or_proves_a_false_claim(tmp_path):
    short_run("fuzz_certificate", 1000, tmp_path)
