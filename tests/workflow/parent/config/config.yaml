source: haberman.data
variants:
  ir3: {imbalance_ratio: 3, label_noise: 0}
  ir6: {imbalance_ratio: 6, label_noise: 0}
  ir6-noisy: {imbalance_ratio: 6, label_noise: 0.1}

skewbench:
  datasets:
    derived/*.csv: {label: outcome, positive: died}
  studies:
    main:
      datasets: [derived/ir3.csv, derived/ir6.csv, derived/ir6-noisy.csv]
      methods: [original, smote]
      repeats: 2
      folds: 5
      intervals: false
      risks: false
