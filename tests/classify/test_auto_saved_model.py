import json
from pathlib import Path

import numpy as np
import pytest

from skewbench.pipeline.model import FittedPipeline

STORED_DIRECTORY = Path(__file__).with_name("stored")


def test_model_saved_by_version_0_2_reproduces_stored_scores():
    """Never regenerate these files: they represent models that users have saved."""
    expected = json.loads((STORED_DIRECTORY / "expected.json").read_text())
    scores = FittedPipeline.load(STORED_DIRECTORY / "auto.model").decision_function(
        np.array(expected["rows"], float)
    )
    assert scores == pytest.approx(expected["scores"], abs=1e-9)
