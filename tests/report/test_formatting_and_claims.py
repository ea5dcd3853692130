"""Number formatting, LaTeX escaping, and the evaluation of published claims."""

from pathlib import Path

import pytest
import yaml

from skewbench.report import formatting
from skewbench.report.tables.latex import escape_latex
from skewbench.report.tables.reproduction import ClaimEvidence, evaluate_claim

WIN, LOSS = ClaimEvidence(True, True, "better"), ClaimEvidence(False, False, "worse")
WELCH_ONLY = ClaimEvidence(True, True, "not separated")
BETTER_MEAN = ClaimEvidence(True, False, "not separated")
WORSE_MEAN = ClaimEvidence(False, False, "not separated")
UNTESTED = ClaimEvidence(True, True, "untested")


@pytest.mark.parametrize(
    ("evidence", "expects", "expected_outcome"),
    [
        ([WIN, WIN], None, "holds"),
        ([WIN, WELCH_ONLY], None, "by the papers' test only"),
        ([WIN, BETTER_MEAN], None, "in the means only"),
        ([WIN, WORSE_MEAN], None, "does not hold"),
        ([WIN, LOSS], None, "contradicted"),
        ([WIN, WIN, LOSS], "most significant", "holds"),
        ([WIN, BETTER_MEAN], "most significant", "does not hold"),
        ([BETTER_MEAN], "no gain", "holds"),
        ([UNTESTED], "no gain", "untested"),
        ([WIN], "no gain", "contradicted"),
    ],
)
def test_evaluate_claim_returns_expected_outcome(evidence, expects, expected_outcome):
    assert evaluate_claim(evidence, expects) == expected_outcome


def test_rounding_preserves_significance_and_drops_sign_of_zero():
    assert [formatting.format_p_value(p_value) for p_value in (0.0499, 0.0501, 0)] == [
        "< 0.05",
        "0.050",
        "< 2.2e-16",
    ]
    assert formatting.format_number(-0.01, "+.1f") == "0.0"


def test_escape_latex_escapes_special_and_accented_characters():
    assert escape_latex(r"5% of $a_b$ & \c--d") == r"5\% of \$a\_b\$ \& \textbackslash{}c-{}-d"
    assert escape_latex("Nguyễn Đức").isascii()


@pytest.mark.parametrize(("paper", "expected_count"), [("smote-pls", 7 * 6), ("bam", 6 * 5)])
def test_published_p_values_parse_as_numbers_or_upper_bound(paper, expected_count):
    path = Path(__file__).parents[2] / "config" / "published" / f"{paper}.yaml"
    datasets = yaml.safe_load(path.read_text(encoding="utf-8"))["datasets"].values()
    p_values = [
        p_value
        for entry in datasets
        for row in entry["p_values"].values()
        for p_value in row.values()
    ]
    assert len(p_values) == expected_count
    assert all(p_value == "< 2.2e-16" or 0 < p_value < 1 for p_value in p_values)
