import pytest
from cluster.jobs import Job


@pytest.fixture(scope="session")
def reference(tmp_path_factory):
    """The small inference, run alone and without a stop."""
    job = Job(tmp_path_factory.mktemp("reference"))
    job.run()
    return job


@pytest.fixture
def job(tmp_path):
    return Job(tmp_path / "job")
