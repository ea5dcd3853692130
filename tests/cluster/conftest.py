import pytest
from cluster.study_configs import SMALL_STUDY_CONFIG, read_confusion_counts
from project import SCORES_TARGET, Project


@pytest.fixture(scope="session")
def local_counts(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("local"), SMALL_STUDY_CONFIG)
    project.run(SCORES_TARGET)
    assert len(read_confusion_counts(project)) == 2 * 3 * 2 * 3
    return read_confusion_counts(project)
