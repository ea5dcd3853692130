# A small study for `snakemake --directory .test --cores 2`, as the workflow catalog expects.
studies:
  main:
    datasets: [haberman]
    methods: [original, smote-pls, bam]
    repeats: 2
    folds: 3
