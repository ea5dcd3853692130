# Parsing, fitting and scoring. The versions are those of constraints.txt.
channels: [conda-forge]
dependencies:
  - python=3.13.16
  - joblib=1.6.0
  - libopenblas=0.3.34
  - llvmlite=0.50.0
  - numba=0.68.0
  - numpy=2.4.6
  - pandas=3.0.6
  - pip=26.2.1
  - pyarrow-core=25.0.0
  - python-calamine=0.6.1
  - scikit-learn=1.8.0
  - scipy=1.17.1
  - skops=0.13.0
  # conda-forge lacks these versions.
  - pip:
      - cloudpickle==3.1.3
      - imbalanced-learn==0.14.2
      - pyreadstat==1.3.9
