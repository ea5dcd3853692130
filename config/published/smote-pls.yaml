# What the SMOTE-PLS paper prints. It is only ever shown beside our results: no run reads it.
# docs/reference/configuration.md explains the layout.
citation: Nguyen, Dao, Le and Dang (2020)
reference: >-
  Nguyen TC, Dao TM, Le XL, Dang XT (2020). A new hybrid method to improve the effectiveness of
  cancer data classification. HNUE Journal of Science 65(4A), 42–50.
metric: gmean

datasets:
  breast-p-paper: &breast-p
    rows: 198
    features: 32
    # G-mean in %, from the text that goes with Figures 2 to 6.
    scores: {original: 32.99, smote-pca: 62.88, smote-pls: 68.45}
    # Table 3.
    p_values:
      original: {smote: "< 2.2e-16", pls: 5.02e-05, smote-pls: "< 2.2e-16"}
      smote: {pls: 3.48e-13, smote-pls: 2.06e-04}
      pls: {smote-pls: 6.68e-16}
    note: keeps the follow-up time, which is known only once the outcome is; the published figures need it
  breast-p:
    <<: *breast-p
    other_form: true
    note: leaves out the follow-up time, so it is the harder and the fair task
  coil2000:
    rows: 5822
    features: 86
    scores: {original: 0, smote: 11.86, smote-pca: 4.12, smote-pls: 29.72}
    p_values:
      original: {smote: 1.05e-12, pls: 0.1649, smote-pls: 8.32e-15}
      smote: {pls: 1.18e-13, smote-pls: 3.92e-12}
      pls: {smote-pls: 3.18e-15}
    note: is oversampled to balance, as the paper describes; the published figures are nearer to N = 100% to 200%
  leukemia-full: &leukemia
    rows: 72
    features: 7128
    scores: {original: 75.07, pls: 92.04, smote-pca: 90.08, smote-pls: 94.76}
    p_values:
      original: {smote: 2.09e-12, pls: "< 2.2e-16", smote-pls: "< 2.2e-16"}
      smote: {pls: 3.96e-08, smote-pls: 1.38e-11}
      pls: {smote-pls: 4.77e-03}
  leukemia:
    <<: *leukemia
    other_form: true
    note: has the paper's patients with filtered and logged genes, an easier task; leukemia-full is the paper's form
  colon-cancer:
    rows: 62
    features: 2000
    scores: {original: 86.46, smote-pls: 87.12}
    p_values:
      original: {smote: 0.98, pls: 0.357, smote-pls: 0.295}
      smote: {pls: 0.0928, smote-pls: 0.0904}
      pls: {smote-pls: 0.4261}
  yeast:
    rows: 1484
    features: 4
    scores: {original: 18.85, smote-pls: 76.39}
    p_values:
      original: {smote: "< 2.2e-16", pls: 2.04e-06, smote-pls: "< 2.2e-16"}
      smote: {pls: 0.31654, smote-pls: 2.58e-08}
      pls: {smote-pls: 1.63e-09}

claims:
  - text: SMOTE-PLS beats SMOTE-PCA and the original data
    method: smote-pls
    against: [original, smote-pca]
    datasets: [breast-p-paper, breast-p]
  - text: SMOTE-PLS beats SMOTE, SMOTE-PCA and the original data
    method: smote-pls
    against: [original, smote, smote-pca]
    datasets: [coil2000]
  - text: SMOTE-PLS beats PLS, SMOTE-PCA and the original data
    method: smote-pls
    against: [original, pls, smote-pca]
    datasets: [leukemia-full, leukemia]
  - text: SMOTE-PLS beats SMOTE-PCA, RSU-RBO and the original data
    method: smote-pls
    against: [original, rsu-rbo, smote-pca]
    datasets: [colon-cancer, yeast]
  - text: SMOTE-PLS is more effective than all six other methods
    method: smote-pls
    against: [original, smote, pca, pls, rsu-rbo, smote-pca]
    datasets: [breast-p-paper, breast-p, coil2000, leukemia-full, leukemia, colon-cancer, yeast]
