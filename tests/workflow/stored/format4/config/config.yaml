seed: 3
datasets:
  trial: {path: data/raw/trial.csv, label: outcome}
methods:
  mine: {resample: {name: "methods/mine.py:MySampler", noise: 0.1}, classify: logistic}
  turned: {resample: [smote, rbus], reduce: {name: pca, components: 2}, reduce_first: true}
  tuned: {resample: {name: bam, percent: [100, 300]}, cutoff: tuned, inner_folds: 2}
  blend: {classify: auto}
studies:
  main: {datasets: [trial], methods: [smote-pls, mine, turned, tuned, blend], repeats: 2, folds: 3, intervals: false}
