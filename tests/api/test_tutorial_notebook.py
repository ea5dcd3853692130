"""Execute the tutorial notebook in a Jupyter kernel."""

from pathlib import Path

import nbformat
import pandas as pd
import statsmodels.datasets.randhie
from nbclient import NotebookClient
from project import REPOSITORY_ROOT

import skewbench


def test_notebook_saves_model_selected_by_cost(tmp_path):
    notebook = nbformat.read(REPOSITORY_ROOT / "docs/tutorials/cost-sensitive-model.ipynb", 4)
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    pages = [output.get("data", {}).get("text/html", "") for output in outputs]
    assert any("lgbm+class-weight" in page and "data:image/png" in page for page in pages)
    assert any("100% |" in output.get("text", "") for output in outputs)

    (results_directory,) = tmp_path.glob("frequent-visits/results/cost-*")
    summary = skewbench.load_study(tmp_path / "frequent-visits", results_directory.name).summary
    assert summary.loc[summary["recommended"], "method"].item().endswith("+class-weight")
    assert skewbench.load_model(tmp_path / "frequent-visits.model").n_features_in_ == 9


def test_notebook_groups_keep_each_person_together():
    features = statsmodels.datasets.randhie.load_pandas().data.drop(columns="mdvis")
    source_file = Path(statsmodels.datasets.randhie.__file__).parent / "src/randhie.csv"
    person_ids = pd.read_csv(source_file)["zper"]
    assert features.groupby(person_ids).nunique().max().max() == 1
    assert person_ids.value_counts().max() == 5
