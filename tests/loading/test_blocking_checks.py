"""Blocking findings stop a run, and each option that their remedy suggests resolves them."""

import argparse
import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from finding_helpers import compute_extra_trees_auc, get_finding, get_finding_actions
from scipy.stats import kruskal

from skewbench.cli import check
from skewbench.io.findings import raise_blocking_findings
from skewbench.loading.new_data.reader import read_unlabeled_data
from skewbench.utils.errors import InputError

CASES = Path(__file__).parents[1] / "cases"
DEPTH_SETTINGS = {"samples": "columns", "labels": str(CASES / "depth-labels.csv")}
BATCH_SETTINGS = {"samples": "columns", "labels": str(CASES / "batch-labels.csv")}
ROW_COUNT = 300


def make_frame(seed=0, **columns):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(ROW_COUNT, 3)).round(2), columns=list("abc"))
    return frame.assign(outcome=(rng.random(ROW_COUNT) < 0.25) * 1).assign(**columns)


def iter_remedy_options(remedy):
    """Yield each option in `remedy` twice: parsed from its YAML and from its command-line flag."""
    for setting, flag in re.findall(r"`(\w+: .*?)` \((--.*?)\)(?=[.;])", remedy):
        parser = argparse.ArgumentParser()
        check.add_arguments(parser)
        flag_config = check.build_source_config(parser.parse_args(["file", *shlex.split(flag)]))
        del flag_config["path"]
        yield from (yaml.safe_load(setting), flag_config)


@pytest.mark.parametrize(
    ("file", "settings", "name", "columns"),
    [
        ("daily.csv", {}, "time-order", ["date"]),
        ("depth.tsv", DEPTH_SETTINGS, "library-size", []),
        ("batch.tsv", BATCH_SETTINGS, "batch-confounding", ["batch"]),
        ("weights.csv", {}, "weight-column", ["sample_weight"]),
        ("sentinel.csv", {}, "missing-code", ["age", "sbp", "bmi"]),
        ("multiselect.csv", {}, "multiple-choice", ["symptoms"]),
    ],
)
def test_blocking_finding_is_resolved_by_each_suggested_option(file, settings, name, columns, read):
    data = read(CASES / file, **settings)
    (finding,) = [finding for finding in data.findings if finding.action == "stop"]
    assert (finding.name, finding.columns) == (name, columns)
    options = list(iter_remedy_options(finding.remedy))
    assert len(options) >= 4
    for option in options:
        resolved = read(CASES / file, **settings, **option)
        assert "stop" not in get_finding_actions(resolved).values()
        assert (name in get_finding_actions(resolved)) == ("ignore_checks" in option)


@pytest.mark.parametrize("name", ["days, in ICU", "no", "it's: #1"])
def test_target_leakage_stops_until_the_column_is_dropped_or_kept(name, read):
    frame = make_frame()
    frame[name] = frame["outcome"] * 10 + frame["a"]
    finding = get_finding(read(frame), "target-leakage")
    assert finding.action == "stop"
    for option in iter_remedy_options(finding.remedy):
        resolved = read(frame, **option)
        assert "stop" not in get_finding_actions(resolved).values()
        assert (name in resolved.schema.columns) == ("drop" not in option)


def test_follow_up_time_stops_only_if_it_differs_by_class(read):
    frame, rng = make_frame(), np.random.default_rng(1)
    days = rng.exponential(900, ROW_COUNT).round()
    assert read(frame.assign(futime=days)).findings == []
    shortened = frame.assign(futime=days // (1 + 3 * frame["outcome"]))
    assert get_finding(read(shortened), "target-leakage").columns == ["futime"]
    assert read(shortened, keep=["futime"]).findings == []


def test_raise_blocking_findings_lists_all_datasets(read):
    findings = {name: read(CASES / f"{name}.csv").findings for name in ("daily", "sentinel")}
    with pytest.raises(InputError, match=r"(?s)'daily' \[time-order\].*'sentinel' \[missing-code"):
        raise_blocking_findings(findings)


def test_ignore_checks_rejects_unknown_check_name(read):
    with pytest.raises(InputError, match="Did you mean 'library-size'"):
        read(make_frame(), ignore_checks=["library_size"])


def test_time_order_is_detected_for_any_row_order_and_column_role(read):
    frame = pd.read_csv(CASES / "daily.csv")
    shuffled = frame.sample(frac=1, random_state=0)
    for settings in ({}, {"drop": ["date"]}):
        assert get_finding(read(shuffled, **settings), "time-order").columns == ["date"]
    assert get_finding_actions(read(frame.drop(columns="date"))) == {"time-order": "stop"}


def test_time_order_ignores_date_of_birth_and_sorted_rows(read):
    frame = make_frame()
    frame["outcome"] = (frame["a"] + frame["b"] > 1) * 1
    dates = pd.Timestamp("1960-01-01") + pd.to_timedelta((frame["a"] * 4000).round(), unit="D")
    assert "time-order" in get_finding_actions(read(frame.assign(seen=dates)))
    assert "time-order" not in get_finding_actions(read(frame.assign(date_of_birth=dates)))
    assert (
        read(frame.sort_values("a")).findings == read(frame.sort_values("outcome")).findings == []
    )


def test_cpm_removes_the_effect_of_library_size(read):
    counts = pd.read_csv(CASES / "depth.tsv", sep="\t", index_col=0)
    data = read(CASES / "depth.tsv", **DEPTH_SETTINGS, transform=["cpm"])
    np.testing.assert_allclose(data.values, (1e6 * counts / counts.sum()).T)
    np.testing.assert_array_equal(
        read_unlabeled_data(CASES / "depth.tsv", data.schema).values, data.values
    )
    assert (
        compute_extra_trees_auc(data)
        < 0.7
        < 0.9
        < compute_extra_trees_auc(read(CASES / "depth.tsv", **DEPTH_SETTINGS))
    )


def test_count_summary_rows_are_excluded_from_features(read):
    counts = pd.read_csv(CASES / "depth.tsv", sep="\t", index_col=0)
    names = ["N_unmapped", "N_multimapping", "N_noFeature", "N_ambiguous", "__no_feature"]
    names += ["__ambiguous", "__too_low_aQual", "__not_aligned", "__alignment_not_unique"]
    summaries = counts[: len(names)].set_axis(names) * 100
    data = read(pd.concat([summaries, counts]).to_csv(), **DEPTH_SETTINGS, transform=["cpm"])
    np.testing.assert_allclose(data.values, (1e6 * counts / counts.sum()).T)


def test_equal_library_sizes_give_no_finding(read, write):
    labels = pd.read_csv(CASES / "depth-labels.csv")
    labels["outcome"] = np.random.default_rng(0).permutation(labels["outcome"])
    path = write(labels, "labels.csv")
    assert read(CASES / "depth.tsv", samples="columns", labels=str(path)).findings == []


def test_batch_check_flags_renamed_batch_but_not_covariate(read, write):
    labels = pd.read_csv(CASES / "batch-labels.csv").rename(columns={"batch": "freezer"})
    is_flipped = np.arange(len(labels)) % 10 == 0
    labels["smoker"] = (labels["outcome"] == "tumour") ^ is_flipped
    data = read(CASES / "batch.tsv", samples="columns", labels=str(write(labels, "labels.csv")))
    assert get_finding(data, "batch-confounding").columns == ["freezer"]


def test_batch_check_flags_single_class_batches_but_not_balanced_batches(read, write):
    labels = pd.read_csv(CASES / "batch-labels.csv")
    for batch, is_confounded in ((labels["outcome"].str[0], True), (labels.index % 2, False)):
        path = write(labels.assign(batch=batch), "labels.csv")
        data = read(CASES / "batch.tsv", samples="columns", labels=str(path))
        assert ["no analysis" in finding.remedy for finding in data.findings] == [
            True
        ] * is_confounded


def test_weight_check_matches_scipy_and_ignores_body_weight(read):
    frame, rng = make_frame(), np.random.default_rng(1)
    weights = rng.lognormal(0.35 * frame["outcome"], 0.8).round(1) + 0.1
    p_value = kruskal(*(part for _, part in pd.Series(weights).groupby(frame["outcome"]))).pvalue
    expected = f"p = {p_value:.1g}" if p_value >= 1e-3 else "p < 0.001"
    assert expected in get_finding(read(frame.assign(weight=weights)), "weight-column").evidence
    assert read(frame.assign(weight=rng.normal(70 + 15 * frame["outcome"], 12))).findings == []


@pytest.mark.parametrize(
    ("low", "high", "codes"),
    [
        (20, 80, [-999]),
        (20, 80, [999, -999]),
        (20, 80, [-1]),
        (20, 80, [-7, -8, -9]),
        (1, 6, [9]),
        (1, 6, [77, 99]),
        (1950, 2020, [0]),
        (-9000, 0, [365243]),
    ],
)
def test_missing_code_is_detected_and_resolved_by_suggested_option(low, high, codes, read):
    column = np.random.default_rng(1).integers(low, high, ROW_COUNT)
    column[:24] = np.resize(codes, 24)
    frame = make_frame(x=column)
    option = next(iter_remedy_options(get_finding(read(frame), "missing-code").remedy))
    assert sorted(option["missing"]["x"]) == sorted(codes)
    assert np.isnan(read(frame, **option).values).sum(axis=0).tolist() == [0, 0, 0, 24]


@pytest.mark.parametrize(
    "column",
    [
        np.arange(ROW_COUNT) % 100,
        np.arange(ROW_COUNT) % 3 - 1,
        np.arange(ROW_COUNT) % 40 - 9,
        np.array([1, 2, 3, 4, 7])[np.arange(ROW_COUNT) % 5],
        np.where(np.arange(ROW_COUNT) % 2, 0, np.arange(ROW_COUNT) + 200),
    ],
)
def test_missing_code_check_ignores_ordinary_extreme_values(column, read):
    assert "missing-code" not in get_finding_actions(read(make_frame(x=column)))


def test_per_column_missing_code_applies_only_to_its_column_and_to_new_data(read, write):
    data = read("x,z,outcome\n0,0,0\n1,ND,1\n2,3,0\n3,0,1\n", missing={"X": [0], "*": ["ND"]})
    np.testing.assert_array_equal(data.values, [[np.nan, 0], [1, np.nan], [2, 3], [3, 0]])
    new_data = read_unlabeled_data(write("z,x\n0,0\nND,1\n", "new.csv"), data.schema)
    np.testing.assert_array_equal(new_data.values, data.values[:2])
    with pytest.raises(InputError, match="unknown column 'y'"):
        read("x,outcome\n0,0\n1,1\n", missing={"y": [0]})


def test_missing_code_by_column_number_applies_to_headerless_new_data(read, write):
    data = read("a,0,0\nb,1,2\na,2,3\n", label=1, missing={2: [0]})
    new_data = read_unlabeled_data(write("0,0\n1,2\n", "new.csv"), data.schema)
    np.testing.assert_array_equal(new_data.values, [[np.nan, 0], [1, 2]])
