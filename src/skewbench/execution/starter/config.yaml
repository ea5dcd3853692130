# Run this with `snakemake --cores 2`. README.md in this folder explains every key.
seed: 1

datasets:
  # trial: {path: data/raw/trial.csv, label: outcome, positive: relapse, drop: [id], group: patient}

methods:
  mine: {resample: {name: "methods/mine.py:MySampler", noise: 0.1}}
  # bam-300: {resample: {name: bam, percent: 300}}
  # adasyn-pls: {resample: imblearn.over_sampling.ADASYN, reduce: {name: pls, components: 6}}

studies:
  main:
    datasets: [haberman, yeast]
    methods: [original, weighted, smote, bam, mine]
