"""Run the workflow: Snakemake hooks, batches, the working directory and progress."""
