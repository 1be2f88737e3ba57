import pytest
import toy


@pytest.fixture
def problem(tmp_path):
    return toy.write_problem(tmp_path)
