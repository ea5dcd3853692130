import io
import json
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest
from method_helpers import make_method_definition
from sklearn import metrics
from sklearn.base import is_classifier
from sklearn.model_selection import cross_val_score

from skewbench import artifact
from skewbench.api.model import Model, load_model
from skewbench.cli.main import main
from skewbench.loading.dataset_reader import read_dataset
from skewbench.pipeline.model import FittedPipeline, check_serializable, read_names_to_trust
from skewbench.pipeline.safe_types import is_safe_type
from skewbench.pipeline.serialization import UntrustedCodeError
from skewbench.utils.errors import InputError

USER_CODE = """
import threading
import numpy as np
import pandas as pd
from sibling import shrink
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer, OneHotEncoder, SplineTransformer, StandardScaler
)

def lightgbm():
    from lightgbm import LGBMClassifier
    return LGBMClassifier(n_estimators=5, verbose=-1, n_jobs=1)

def xgboost():
    from xgboost import XGBClassifier
    columns = make_column_transformer((StandardScaler(), ["dose"]))
    return make_pipeline(columns, XGBClassifier(n_estimators=5, n_jobs=1))

def catboost():
    from catboost import CatBoostClassifier
    return CatBoostClassifier(iterations=5, verbose=0, thread_count=1)

def spline():
    columns = make_column_transformer(
        (SplineTransformer(), pd.Index(["dose"])), (OneHotEncoder(), ["ward"])
    )
    return make_pipeline(columns, CalibratedClassifierCV(LogisticRegression(), cv=2))

def packaged():
    from installed import Packaged
    return Packaged()

def with_lambda():
    return make_pipeline(FunctionTransformer(lambda X: X[["dose"]]), LogisticRegression())

class Mine(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        self.direction_ = X[y == 1].mean(axis=0) - X[y == 0].mean(axis=0)
        return self
    def decision_function(self, X):
        return shrink(X @ self.direction_)

class Locked(Mine):
    def fit(self, X, y):
        self.lock_ = threading.Lock()
        return super().fit(X, y)

class Forgetful(Mine):
    def __getstate__(self):
        return {"direction_": 0 * self.direction_}
"""
INSTALLED_CODE = """
class Packaged:
    def fit(self, X, y):
        self.signs = {1: 1.0, 0: -1.0}
    def decision_function(self, X):
        return X[:, 0] * self.signs[1]

class BooleanKeys:
    def fit(self, X, y):
        self.signs = {True: 1.0, False: -1.0}
    def decision_function(self, X):
        return X[:, 0] * self.signs[True]
"""
RELOAD_SCRIPT = """
import json, sys, numpy as np, pandas as pd
from skewbench.api.model import load_model
for name, trusted in json.loads(sys.argv[1]).items():
    load_model(f"{name}.model", trusted).save("copy.model")
    np.save(name, load_model("copy.model", trusted).predict_proba(pd.read_csv("new.csv")))
"""


def make_frame(seed, labels=("no", "yes"), row_count=150):
    rng = np.random.default_rng(seed)
    y = np.where(rng.random(row_count) < 0.5, 0, rng.integers(len(labels), size=row_count))
    frame = pd.DataFrame(
        {
            "dose": rng.normal(10 + 2 * y, 1).round(3),
            "age": rng.normal(50, 8, row_count).round(1),
            "ward": rng.choice(["east", "west", "north"], row_count),
            "outcome": np.array(labels)[y],
        }
    )
    frame.loc[::13, "age"] = np.nan
    return frame


def read_frame(frame, directory, **options):
    frame.to_csv(directory / "train.csv", index=False, header=options.get("header", True))
    return read_dataset({"path": str(directory / "train.csv"), "label": "last", **options})


def fit_model(data, classifier="logistic", calibrate=True, **entry):
    definition = make_method_definition({"classify": classifier, **entry})
    return Model(FittedPipeline.fit(definition, data, True, 1, calibrate=calibrate))


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return read_frame(make_frame(0), tmp_path_factory.mktemp("data"))


@pytest.fixture(scope="module")
def model(data):
    return fit_model(data, cutoff={"sensitivity": 0.95})


@pytest.fixture
def user_file(tmp_path, monkeypatch):
    (tmp_path / "methods").mkdir()
    (tmp_path / "methods/mine.py").write_text(USER_CODE)
    (tmp_path / "methods/sibling.py").write_text("def shrink(scores):\n    return scores / 2")
    (tmp_path / "installed.py").write_text(INSTALLED_CODE)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.chdir(tmp_path)
    return tmp_path / "methods/mine.py"


def test_saved_models_give_same_probabilities_in_new_process(data, user_file):
    expected_names = {
        "lightgbm": [],
        "xgboost": [],
        "catboost": [],
        "spline": [],
        "packaged": ["installed"],
        "with_lambda": ["methods/mine.py"],
        "Mine": ["methods/mine.py", "methods/sibling.py"],
        "BooleanKeys": ["pickle"],
    }
    new_frame, expected = make_frame(1), {}
    new_frame.to_csv("new.csv", index=False)
    for name, trusted in expected_names.items():
        target = "installed.BooleanKeys" if name == "BooleanKeys" else f"{user_file}:{name}"
        model = fit_model(data, target)
        assert model.save(f"{name}.model") == trusted == read_names_to_trust(f"{name}.model")
        expected[name] = model.predict_proba(new_frame)
        if trusted:
            with pytest.raises(UntrustedCodeError, match=f"--trust {trusted[0]}") as error:
                load_model(f"{name}.model", ["another_package"])
            assert error.value.names == trusted
    user_file.unlink()
    user_file.with_name("sibling.py").unlink()
    subprocess.run([sys.executable, "-c", RELOAD_SCRIPT, json.dumps(expected_names)], check=True)
    for name, probabilities in expected.items():
        assert np.array_equal(np.load(f"{name}.npy"), probabilities), name
        assert metrics.roc_auc_score(new_frame["outcome"], probabilities[:, 1]) > 0.8, name


def test_commands_load_user_code_only_with_trust(data, user_file, capsys):
    model = fit_model(data, f"{user_file}:with_lambda")
    model.save("m.model")
    make_frame(1).to_csv("new.csv", index=False)
    for command in (["predict"], ["validate", "--out", "report"]):
        with pytest.raises(SystemExit, match=r"--trust methods/mine\.py"):
            main([*command, "m.model", "new.csv"])
    main(["predict", "m.model", "new.csv", "--trust", "mine.py"])
    output = pd.read_csv(io.StringIO(capsys.readouterr().out))
    assert np.allclose(output["risk"], model.predict_proba(make_frame(1))[:, 1], rtol=1e-12)
    assert output["prediction"].tolist() == model.predict(make_frame(1)).tolist()


def test_trusting_a_package_never_unpickles(data, user_file):
    fit_model(data, f"{user_file}:with_lambda", calibrate=False).save("m.model")
    header, arrays = artifact.load("m.model")
    for replacement in ('["installed"]', "[]"):
        edited = json.loads(json.dumps(header).replace('["methods/mine.py"]', replacement))
        artifact.save("edited.model", edited, arrays)
        with pytest.raises(UntrustedCodeError, match="--trust pickle"):
            load_model("edited.model", ["installed"])
    header["model"][1]["fields"]["dict"]["estimator"]["python"] = "2.7"
    artifact.save("edited.model", header, arrays)
    with pytest.raises(InputError, match=r"bytecode for Python 2\.7"):
        load_model("edited.model", ["methods/mine.py"])
    with pytest.raises(InputError, match="`trusted` must be a list of names, got True"):
        load_model("m.model", True)


def test_boosters_are_stored_in_their_own_format(data, user_file):
    fit_model(data, f"{user_file}:catboost", calibrate=False).save("m.model")
    header, arrays = artifact.load("m.model")
    member = header["model"][1]["fields"]["dict"]["estimator"]["skops"]["array"]
    with zipfile.ZipFile(io.BytesIO(arrays[member].tobytes())) as archive:
        assert any(archive.read(name).startswith(b"CBM1") for name in archive.namelist())


@pytest.mark.parametrize(
    "name",
    [
        "builtins.eval",
        "imblearn.LazyLoader",
        "numpy.load",
        "numpy.memmap",
        "sklearn.datasets._openml.fetch_openml",
        "sklearn.tree._export.export_graphviz",
        "sklearn.linear_model._logistic.LogisticRegression.fit",
        "sklearn.base.defaultdict",  # Imported there, not defined there.
        "sklearn.metrics._scorer.signature",
        "sklearn_other.Estimator",
        "skewbench.third_party.adapters.ClassifierAdapter",
    ],
)
def test_unsafe_type_is_not_trusted(name):
    assert not is_safe_type(name)


@pytest.mark.parametrize(
    ("name", "message"), [("Locked", "cannot pickle"), ("Forgetful", "not give the same scores")]
)
def test_unserializable_model_is_refused_by_trial_fit(data, user_file, name, message):
    definition = make_method_definition({"classify": f"{user_file}:{name}", "cutoff": "tuned"})
    with pytest.raises(InputError, match=message):
        check_serializable(definition, data, True, 1)


@pytest.mark.parametrize(
    "labels", [("no", "yes"), ("ok", "fraud"), (0, 1), (10, 2), (False, True), ("T10", "T2", "T3")]
)
def test_model_works_in_scikit_learn_scorers(tmp_path, labels):
    model = fit_model(read_frame(make_frame(0, labels), tmp_path))
    frame = make_frame(1, labels)
    X, y = frame.drop(columns="outcome"), frame["outcome"]
    assert is_classifier(model)
    assert model.classes_.tolist() == sorted(labels)
    assert model.positive_class_ == (labels[1] if len(labels) == 2 else None)
    assert model.score(X, y) == np.mean(model.predict(X) == y) > 0.7
    assert metrics.get_scorer("roc_auc" if len(labels) == 2 else "roc_auc_ovr")(model, X, y) > 0.8
    assert metrics.get_scorer("neg_log_loss")(model, X, y) > -0.55
    scores = model.decision_function(X)
    indices = scores.argmax(axis=1) if scores.ndim == 2 else (scores > 0).astype(int)
    assert np.array_equal(model.classes_[indices], model.predict(X))


def test_frames_arrays_and_files_give_same_scores(model, tmp_path):
    frame = make_frame(1)
    frame.to_csv(tmp_path / "new.csv", index=False)
    expected = model.decision_function(tmp_path / "new.csv")
    features = frame[model.feature_names_in_]
    for X in (
        frame.iloc[:, ::-1].assign(tags=[[1]] * len(frame)),
        frame.astype({"ward": "category", "age": "Float64"}),
        features.to_numpy(),
        features.to_numpy().tolist(),
    ):
        assert np.array_equal(model.decision_function(X), expected)
    rows = [model.decision_function(frame.iloc[[index]])[0] for index in range(15)]
    assert np.allclose(rows, expected[:15], rtol=1e-12)


def test_frame_with_dates_booleans_and_categories_is_read_like_parquet(tmp_path):
    rng = np.random.default_rng(2)
    frame = make_frame(0).assign(
        admitted=pd.Timestamp("2024-03-01", tz="Asia/Tokyo")
        + pd.to_timedelta(rng.integers(9000, size=150), "h"),
        smoker=rng.random(150) < 0.5,
        grade=pd.Categorical(rng.choice([1, 2, 10], 150)),
        region=pd.Categorical(rng.choice(["NA", "EU"], 150)),
    )
    frame.to_parquet(path := tmp_path / "train.parquet")
    data = read_dataset({"path": str(path), "label": "outcome", "keep": ["admitted"]})
    assert len(data.schema.columns) == 7
    model = fit_model(data, calibrate=False)
    for X in (
        frame,
        frame.astype({"grade": int, "region": str}),
        frame.iloc[[1]],
        frame[:14].convert_dtypes(),
    ):
        values = model.predict_with_checks(X)[0].values
        assert np.array_equal(values, data.values[X.index], equal_nan=True)


def test_integer_column_names_are_positions_for_headerless_training_file(tmp_path):
    frame = make_frame(0)
    model = fit_model(read_frame(frame, tmp_path, header=False), calibrate=False)
    assert np.array_equal(
        model.decision_function(frame.set_axis(range(4), axis=1)),
        model.decision_function(tmp_path / "train.csv"),
    )


def test_predict_applies_threshold_not_half(model):
    frame = make_frame(1)
    threshold = model.pipeline.calibrator.threshold_probability
    assert threshold < 0.4
    assert np.array_equal(
        model.predict(frame) == "yes", model.predict_proba(frame)[:, 1] > threshold
    )


def test_input_checks_apply_to_frames(model):
    frame = make_frame(1)
    assert (model.check(frame).findings, set(model.check(frame).cautions)) == ([], {""})
    rescaled = frame.assign(dose=frame["dose"] * 1000)
    assert [(f.action, f.columns) for f in model.check(rescaled).findings] == [("stop", ["dose"])]
    with pytest.raises(InputError, match="training data's units"):
        model.predict(rescaled)
    with pytest.warns(UserWarning, match="150 rows unlike the training data"):
        Model(model.pipeline, ["distribution-shift"]).predict(rescaled)
    frame.loc[2, "ward"] = "south"
    assert model.check(frame).cautions[1:4] == ["", "unseen category: ward", ""]
    for X, message in [
        (frame.drop(columns="age"), "lacks .*age"),
        (frame.to_numpy(), "expected the 3 columns"),
        (frame.iloc[0], "2D array"),
        (frame.iloc[:0], "at least one row"),
        (frame.assign(dose=np.inf), "finite number"),
    ]:
        with pytest.raises(InputError, match=message):
            model.predict(X)


def test_model_refuses_refit_and_uncalibrated_probabilities(model, data):
    frame = make_frame(1)
    with pytest.raises(InputError, match="cannot be fitted again"):
        cross_val_score(model, frame, frame["outcome"], error_score="raise")
    with pytest.raises(InputError, match="needs a calibrator"):
        fit_model(data, calibrate=False).predict_proba(frame)
