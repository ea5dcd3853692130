import shutil
from pathlib import Path

import pytest
from method_helpers import BUILT_IN_METHODS, TUNED_METHOD, make_method_definition
from project import REPOSITORY_ROOT, make_study_config

from skewbench.config.methods import resolve_method, to_method_entry
from skewbench.config.schema import read_yaml
from skewbench.plan.workflow_plan import WorkflowPlan
from skewbench.utils.errors import InputError

STAGE_KINDS = ("folds", "resample", "reduce", "predict")


@pytest.fixture(autouse=True)
def empty_working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def make_method_config(method, **settings):
    return {**make_study_config(methods=["m"], **settings), "methods": {"m": method}}


def plan_definitions(config):
    runs = WorkflowPlan.build_all_studies(config).studies["main"].description["runs"]
    return [run["definition"] for run in runs]


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"studys": {}}, "config: unknown key 'studys'. Did you mean 'studies'?"),
        (
            make_study_config(repeets=3),
            "studies.main: unknown key 'repeets'. Did you mean 'repeats'?",
        ),
        (
            make_study_config(methods=["SMOTE_PLS"]),
            "unknown method 'SMOTE_PLS'. Did you mean 'smote-pls'?",
        ),
        (make_study_config(datasets=["yest"]), "unknown dataset 'yest'. Did you mean 'yeast'?"),
        (make_study_config(metric="auc"), "unknown metric 'auc'. Did you mean 'roc_auc'?"),
        (make_study_config(folds="ten"), 'studies.main.folds must be an integer, not "ten".'),
        (make_study_config(folds=1), "less than the minimum of 2"),
        (make_study_config(repeats=10**6), "greater than the maximum"),
        (
            make_study_config(["glass"], folds=30),
            "only 29 rows in its smaller class, too few for 30 folds. Use at most 29",
        ),
        (
            make_study_config() | {"datasets": {"d": {"lable": "y"}}},
            "unknown key 'lable'. Did you mean 'label'?",
        ),
        (
            make_study_config(["d"]) | {"datasets": {"d": {"path": "no.csv"}}},
            "dataset 'd': unknown file 'no.csv'",
        ),
        (
            make_method_config({"resampel": "bam"}),
            "unknown key 'resampel'. Did you mean 'resample'?",
        ),
        (
            make_method_config({"resample": "smot"}),
            "method 'm': unknown resampler 'smot'. Did you mean 'smote'",
        ),
        (make_method_config({"resample": {"name": "bam", "percnt": 1}}), "Did you mean 'percent'?"),
        (
            make_method_config({"resample": {"name": "bam", "k1": [5, 0]}}),
            "'k1' must be a positive integer",
        ),
        (make_method_config({"resample": {"name": "bam", "k1": []}}), "empty list"),
        (make_method_config({"resample": {"percent": 100}}), "'name' is a required property"),
        (
            make_method_config({"resample": "imblearn.over_sampling.Adasyn"}),
            "Did you mean 'ADASYN'?",
        ),
        (make_method_config({"resample": "imlearn.X"}), "No module named 'imlearn'"),
        (make_method_config({"resample": "sklearn.svm.SVC"}), "has no fit_resample method"),
        (make_method_config({"resample": "mine.py:Mine"}), "unknown file 'mine.py'"),
        (make_method_config({"resample": "mine.py"}), "as mine.py:Name"),
        (
            make_method_config({"classify": {"name": "forest", "n_estimator": 3}}),
            "mean 'n_estimators'?",
        ),
        (make_method_config({"resample": "smote", "classify": "auto"}), "Remove 'resample'"),
        (
            make_method_config({"classify": {"name": "svm", "C": list(range(1, 1200))}}),
            "combinations",
        ),
        (
            make_method_config({"steps": ["svm", "smote"]}),
            "svm is a classifier, so it must be the last",
        ),
        (make_method_config({"steps": ["smote"], "reduce": "pls"}), "both 'steps' and 'reduce'"),
        (make_method_config({"steps": ["smot"]}), "unknown step 'smot'. Did you mean 'smote'?"),
        (make_method_config({"steps": [{"reduse": "pls"}]}), "Did you mean 'reduce'?"),
        (make_study_config(["keel/*.dat"]), "No file matches 'keel/*.dat'"),
        (make_study_config(grid={"classify": ["none"]}), "every method needs a classifier"),
        (make_study_config(grid={"resample": ["a.X", "b.X"]}), "two methods named 'X'"),
        ({"studies": {"main": {"datasets": ["pima"]}}}, "`methods` or `grid` is required"),
        (make_method_config({"conda": "env.yaml"}), "env.yaml, does not exist"),
        (
            make_study_config(
                sweeps={"n": {"method": "bam", "parameter": "percnt", "values": [1]}}
            ),
            "unknown parameter 'percnt'. Did you mean 'percent'?",
        ),
        ({"studies": {"a b": make_study_config()["studies"]["main"]}}, "The study name 'a b'"),
        (
            {"studies": {"all": make_study_config()["studies"]["main"]}},
            "The study name 'all' is reserved",
        ),
    ],
)
def test_invalid_config_raises_input_error_with_message(config, message):
    with pytest.raises(InputError) as error:
        WorkflowPlan.build_all_studies(config)
    assert message in str(error.value)


@pytest.mark.parametrize(
    ("text", "message"), [("seed: 1\nseed: 2", "duplicate key 'seed'"), ("a: [1\nb: 2", "line 2")]
)
def test_read_yaml_reports_duplicate_key_and_syntax_error(tmp_path, text, message):
    (tmp_path / "config.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        read_yaml(tmp_path / "config.yaml")


def test_list_setting_is_tuned_unless_it_has_one_value():
    mlp = "sklearn.neural_network.MLPClassifier"
    method = {"classify": {"name": mlp, "hidden_layer_sizes": [[8, 4]], "alpha": ["1e-3", 1]}}
    (step,) = plan_definitions(make_method_config(method))[0]["steps"]
    assert (step["settings"], step["tune"]) == (
        {"hidden_layer_sizes": [8, 4]},
        {"alpha": [1e-3, 1]},
    )


def test_settings_apply_per_dataset_and_sweep_overrides_them():
    config = make_study_config(
        ["blood", "glass"],
        ["smote-pls"],
        settings=[{"methods": ["smote-pls"], "parameter": "percent", "values": {"blood": 400}}],
        sweeps={"n": {"method": "smote-pls", "parameter": "resample.percent", "values": [50]}},
    )
    percents = [
        definition["steps"][0]["settings"]["percent"] for definition in plan_definitions(config)
    ]
    assert percents == [400, 50, None, 50]


def test_equivalent_methods_share_artifacts_between_studies():
    config = make_study_config(methods=["smote", "smote-pca", "smote-pls", "same"])
    config["methods"] = {"same": {"resample": {"name": "smote", "k": 5}}}
    config["studies"]["other"] = make_study_config(methods=["smote"])["studies"]["main"]
    plan = WorkflowPlan.build_all_studies(config)
    files = {
        kind: {
            *plan.studies["main"].list_stage_files(kind),
            *plan.studies["other"].list_stage_files(kind),
        }
        for kind in STAGE_KINDS
    }
    assert [len(files[kind]) for kind in STAGE_KINDS] == [1, 1, 2, 3]


def test_bundled_config_plans_both_paper_studies_by_default():
    plan = WorkflowPlan.build_all_studies(read_yaml(REPOSITORY_ROOT / "config/config.yaml"))
    assert plan.default_studies == ["smote-pls", "bam"]
    yeast_split_files = [
        {path for path in study.list_stage_files("folds") if "yeast" in path}
        for study in plan.studies.values()
    ]
    # The first study also has a block of five repeats for RMSEP.
    assert yeast_split_files[1] < yeast_split_files[0]


def test_bundled_dataset_path_can_be_overridden(tmp_path):
    rows = [f"{row},{row * 7 % 5},{'AML' if row % 3 == 0 else 'ALL'}" for row in range(12)]
    (tmp_path / "golub.csv").write_text("\n".join(["g1,g2,type", *rows]))
    config = make_study_config(["leukemia-full"]) | {
        "datasets": {"leukemia-full": {"path": "golub.csv"}}
    }
    datasets = WorkflowPlan.build_all_studies(config).studies["main"].description["datasets"]
    assert datasets["leukemia-full"]["class_counts"] == [8, 4]


def plan_dataset_entry(name, source, **settings):
    config = make_study_config([name], **settings) | {"datasets": {name: source}}
    return WorkflowPlan.build_all_studies(config).studies["main"].description["datasets"][name]


def test_bundled_entry_is_inherited_only_when_checksum_matches(tmp_path):
    rows = [f"{row * 7 % 11}.5,{row % 5}.25,{1 if row % 4 == 0 else 2}" for row in range(40)]
    header = "@relation r\n@attribute a real\n@attribute b real\n@attribute y {1,2}\n@data"
    (tmp_path / "mine.arff").write_text("\n".join([header, *rows]))
    assert plan_dataset_entry("haberman", {"path": "mine.arff"})["class_names"] == ["2", "1"]
    bundled_copy = plan_dataset_entry(
        "haberman", {"path": str(REPOSITORY_ROOT / "data/raw/haberman.data")}
    )
    assert bundled_copy["class_names"] == ["1", "2"]


@pytest.mark.parametrize(
    ("row_count", "site_count", "settings", "expected"),
    [
        (10_000, None, {}, ("repeats", 20, 10)),
        (10_001, None, {}, ("repeats", 3, 5)),
        (30_001, None, {}, ("repeats", 1, 5)),
        (30_001, None, {"repeats": 20, "folds": 10}, ("repeats", 20, 10)),
        (10_001, 8, {}, ("groups", 1, 8)),
    ],
)
def test_large_dataset_defaults_to_fewer_splits(row_count, site_count, settings, expected):
    lines = [
        f"{row**0.5},{row % (site_count or 1)},{int(row % 7 == 0)}" for row in range(row_count)
    ]
    Path("large.csv").write_text("\n".join(["x,site,y", *lines]))
    source = {"path": "large.csv", "label": "y", "group": "site" if site_count else "none"}
    config = {"studies": {"main": {"datasets": ["large"], "methods": ["original"], **settings}}}
    plan = WorkflowPlan.build_all_studies(config | {"datasets": {"large": source}})
    entry = plan.studies["main"].description["datasets"]["large"]
    assert (entry["design"], entry["repeats"], entry["folds"]) == expected
    assert entry["planned_folds"] == entry["folds"]


def test_default_fold_count_is_capped_by_minority_count():
    source = {"path": str(REPOSITORY_ROOT / "tests/cases/seven.csv"), "label": "outcome"}
    assert plan_dataset_entry("seven", source, folds=None)["folds"] == 7
    with pytest.raises(InputError, match=r"too few for 10 folds\. Use at most 7"):
        plan_dataset_entry("seven", source, folds=10)


def test_shorthand_keys_are_equivalent_to_steps_list():
    assert make_method_definition({"resample": "smote", "reduce": "pls"}) == make_method_definition(
        {"steps": ["smote", "pls"]}
    )


@pytest.mark.parametrize("method", [*BUILT_IN_METHODS, TUNED_METHOD])
def test_definition_round_trips_through_method_entry(method):
    assert resolve_method(
        to_method_entry(make_method_definition(method)), "gmean", {}
    ) == make_method_definition(method)


def test_planning_writes_no_files(tmp_path):
    WorkflowPlan.build_all_studies(make_study_config(intervals=True))
    assert not list(tmp_path.iterdir())


def test_grid_generates_one_method_per_combination():
    samplers = ["none", {"name": "smote", "k": 3}, "imblearn.over_sampling.ADASYN"]
    config = make_study_config(
        methods=["bam"], grid={"classify": ["svm", "knn"], "resample": samplers}
    )
    description = WorkflowPlan.build_all_studies(config).studies["main"].description
    steps = {
        run["method"]: [step["name"] for step in run["definition"]["steps"]]
        for run in description["runs"]
    }
    assert list(steps)[:4] == ["bam", "none+svm", "none+knn", "smote(k=3)+svm"] and len(steps) == 7
    assert (steps["none+knn"], steps["ADASYN+knn"]) == (["knn"], [samplers[2], "knn"])


def test_glob_pattern_declares_one_dataset_per_file(tmp_path):
    for name in ("a/pima", "a/one", "b/one", "b/two"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        shutil.copy(REPOSITORY_ROOT / "tests/cases/clean.csv", tmp_path / f"{name}.csv")
    config = make_study_config(["*/*.csv", "pima"]) | {
        "datasets": {"*/*.csv": {"label": "outcome"}}
    }
    datasets = WorkflowPlan.build_all_studies(config).studies["main"].description["datasets"]
    expected = {"a/one.csv": 120, "a/pima.csv": 120, "b/one.csv": 120, "two": 120, "pima": 768}
    assert {name: entry["rows"] for name, entry in datasets.items()} == expected


@pytest.mark.parametrize(
    "reference", ["keel/one.dat", "./keel/one.dat", "keel/o*.dat", "**/one.dat"]
)
@pytest.mark.parametrize("pattern", ["keel/*.dat", "**/*.dat"])
def test_pattern_entry_applies_to_every_matching_file(tmp_path, pattern, reference):
    (tmp_path / "keel").mkdir()
    shutil.copy(REPOSITORY_ROOT / "data/raw/pima.dat", tmp_path / "keel/one.dat")
    entries = {pattern: {"positive": "negative"}, "*.dat": {"label": "absent"}}
    entries["keel/one.dat"] = {"group": "none"}
    plan = WorkflowPlan.build_all_studies(make_study_config([reference]) | {"datasets": entries})
    assert plan.studies["main"].description["datasets"]["one"]["class_counts"] == [268, 500]
