# What the BAM paper prints. It is only ever shown beside our results: no run reads it.
# Its G-means are in charts alone, so there are none here. docs/reference/configuration.md explains the layout.
citation: Nguyen and Dang (2019)
reference: >-
  Nguyen TH, Dang XT (2019). BAM: border adjustment method improve the efficiency of imbalanced
  biological data classification. HNUE Journal of Science 64(6), 173–182.
metric: gmean_fold_mean

# Sizes are from Table 2, `census` from Table 3 and `p_values` from Table 4.
datasets:
  blood:
    rows: 748
    features: 4
    census: {border: 93, added: 372, removed: 57, minority: 550, majority: 513}
    p_values:
      bam: {original: "< 2.2e-16", borderline-smote1: 4.873e-05, borderline-smote2: 0.001417, rbus: 3.47e-07, rbos: 0.1477}
  haberman:
    rows: 306
    features: 3
    census: {border: 53, added: 159, removed: 54, minority: 240, majority: 201}
    census_note: the paper's own totals imply 24 deleted rows, not 54
    p_values:
      bam: {original: "< 2.2e-16", borderline-smote1: 4.54e-09, borderline-smote2: 6.1e-11, rbus: 2.47e-11, rbos: 1.40e-06}
  pima:
    rows: 768
    features: 8
    census: {border: 100, added: 500, removed: 67, minority: 768, majority: 433}
    p_values:
      bam: {original: "< 2.2e-16", borderline-smote1: 1.01e-09, borderline-smote2: 2.337e-08, rbus: 3.26e-08, rbos: 0.001268}
  yeast:
    rows: 1484
    features: 8
    census: {border: 30, added: 150, removed: 143, minority: 201, majority: 1290}
    p_values:
      bam: {original: "< 2.2e-16", borderline-smote1: 4.97e-06, borderline-smote2: 6.39e-05, rbus: "< 2.2e-16", rbos: 0.355}
  ionosphere:
    rows: 351
    features: 34
    census: {border: 42, added: 128, removed: 22, minority: 252, majority: 203}
    census_note: the paper's own totals imply 126 added rows, not 128
    p_values:
      bam: {original: 0.000238, borderline-smote1: 0.000747, borderline-smote2: 0.001599, rbus: 6.43e-06, rbos: 0.000484}
  glass:
    rows: 214
    features: 9
    census: {border: 2, added: 2, removed: 20, minority: 31, majority: 165}
    p_values:
      bam: {original: 1.09e-10, borderline-smote1: 2.49e-07, borderline-smote2: 0.000939, rbus: 0.1287, rbos: 0.03546}

claims:
  - text: BAM is the best of the six methods
    method: bam
    against: &others [original, borderline-smote1, borderline-smote2, rbus, rbos]
    datasets: [blood, haberman, pima, yeast, ionosphere]
  - text: BAM does not improve on the original data
    method: bam
    against: [original]
    datasets: [glass]
    expects: no gain
  - text: BAM is significantly better in most comparisons
    method: bam
    against: *others
    datasets: [blood, haberman, pima, yeast, ionosphere, glass]
    expects: most significant
  - text: BAM peaks at N = 300%
    sweep: "n"
    method: "300"
    against: ["100", "200", "400", "500"]
    datasets: [haberman]
  - text: BAM peaks at N = 500%
    sweep: "n"
    method: "500"
    against: ["100", "200", "300", "400"]
    datasets: [yeast]
