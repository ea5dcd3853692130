# 15 samplers, and none, under three classifiers. docs/benchmarks.md says how to run it.
# Related rows stay in one fold. Published KEEL results do not group; to match them, uncomment:
# datasets:
#   "keel/*.dat": {group: none}
studies:
  keel:
    title: Samplers on the binary KEEL tasks
    datasets: ["keel/*.dat"]
    grid:
      resample: [none, bam, smote, borderline-smote1, borderline-smote2, rbos, rbus, rsu-rbo, ros,
                 rus, spy, adasyn, smote-enn, smote-tomek, enn, near-miss]
      classify: [svm, knn, tree]
    methods: [smote-pls]
    control: bam
    folds: 5
    repeats: 2
    intervals: false
    risks: false
