# docs/reference/configuration.md documents every key.
seed: 1

studies:
  smote-pls:
    title: "SMOTE-PLS (Nguyen, Dao, Le and Dang, 2020)"
    paper: smote-pls
    datasets:
      - breast-p
      - breast-p-paper
      - coil2000
      - leukemia
      # - leukemia-full  # The paper's 7129 genes, fetched from OpenML.
      - colon-cancer
      - yeast
    methods: [original, smote, pca, pls, rsu-rbo, smote-pca, smote-pls]
    scale: false
    risks: false
    rmsep: true

  bam:
    title: "BAM (Nguyen and Dang, 2019)"
    paper: bam
    datasets: [blood, haberman, pima, yeast, ionosphere, glass]
    methods: [original, borderline-smote1, borderline-smote2, rbus, rbos, bam]
    scale: false
    risks: false
    metric: gmean_fold_mean
    settings:
      - methods: [borderline-smote1, borderline-smote2, rbos, bam]
        parameter: percent
        values: {blood: 400, haberman: 300, pima: 500, yeast: 500, ionosphere: 300, glass: 100}
    sweeps:
      n: {method: bam, parameter: percent, values: [100, 200, 300, 400, 500]}
    census: bam
    bam_steps: true

  benchmark:
    title: "The papers' methods, plain baselines and auto"
    default: false
    risks: false
    datasets:
      [blood, haberman, pima, yeast, ionosphere, glass, breast-p, coil2000, colon-cancer, leukemia]
    methods:
      [original, smote, pca, pls, rsu-rbo, smote-pca, smote-pls, borderline-smote1,
       borderline-smote2, rbus, rbos, bam, weighted, threshold, logistic, forest, boosting, auto]
