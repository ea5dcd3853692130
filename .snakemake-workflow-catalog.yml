usage:
  mandatory-flags:
    desc: >-
      No flag is needed, but Snakemake must be able to import skewbench, which plans the jobs.
      `pip install .` in a clone installs both.
  software-stack-deployment:
    conda: true
    singularity: false
    singularity+conda: false
  report: true
