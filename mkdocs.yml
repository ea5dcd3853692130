site_name: skewbench
site_description: A Snakemake workflow that compares strategies for class imbalance
site_dir: site
# Links name .html files, so the site also opens from disk.
use_directory_urls: false

theme:
  name: readthedocs
  # highlight.js would be loaded from a CDN.
  highlightjs: false
  navigation_depth: 3

extra_css:
  - stylesheets/tables.css

markdown_extensions:
  - attr_list
  - toc:
      permalink: true

# `--strict` turns these warnings into errors.
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Overview: index.md
  - Benchmarks: benchmarks.md
  - Tutorials:
      - Getting started: tutorials/getting-started.md
      - Custom sampler: tutorials/custom-sampler.md
      - Clinical prediction model: tutorials/clinical-prediction-model.md
      - Gene expression: tutorials/gene-expression.md
      - Model chosen by cost (notebook): tutorials/cost-sensitive-model.ipynb
  - User guide:
      - Interpreting results: user-guide/interpreting-results.md
      - Studies from Python: user-guide/python.md
      - Cross-validation and tuning: user-guide/cross-validation.md
      - Calibration and thresholds: user-guide/calibration.md
      - Costs and custom metrics: user-guide/custom-metrics.md
      - Sample weights: user-guide/sample-weights.md
      - External validation: user-guide/external-validation.md
      - Saved models and prediction: user-guide/saved-models.md
      - Feature importance: user-guide/feature-importance.md
      - Multiclass classification: user-guide/multiclass.md
      - Multiple datasets: user-guide/multiple-datasets.md
      - Imbalance strategies: user-guide/strategies.md
      - Custom and third-party steps: user-guide/custom-steps.md
      - Paper reproductions: user-guide/paper-reproductions.md
      - Snakemake workflow: user-guide/workflow.md
      - Snakemake module: user-guide/snakemake-module.md
      - Conda and clusters: user-guide/clusters.md
      - Error recovery: user-guide/error-recovery.md
  - Reference:
      - Configuration: reference/configuration.md
      - Command line: reference/command-line.md
      - Output files: reference/output-files.md
      - Python API: reference/python-api.md
      - File formats: reference/file-formats.md
      - Data parsing: reference/data-parsing.md
      - Data checks: reference/data-checks.md
      - Built-in methods: reference/methods.md
      - Support vector machine: reference/svm.md
      - The auto ensemble: reference/auto.md
      - Metrics: reference/metrics.md
      - Statistical methods: reference/statistical-methods.md
  - Developer guide:
      - Architecture: developer-guide/architecture.md
      - Tests and checks: developer-guide/contributing.md
      - Extending: developer-guide/extending.md
