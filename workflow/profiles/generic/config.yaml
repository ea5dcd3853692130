# Any scheduler, given three commands. These are Slurm's; docs/user-guide/clusters.md has PBS's and SGE's.
executor: cluster-generic
# Add your site's options here, such as --account=my-account --partition=my-partition.
cluster-generic-submit-cmd: >-
  mkdir -p logs/cluster && sbatch --parsable --job-name=skewbench --output=logs/cluster/%j.log
  --cpus-per-task={threads} --mem={resources.mem_mb}M --time={resources.runtime}
cluster-generic-status-cmd: status.sh
cluster-generic-cancel-cmd: scancel
# Submissions at a time, and the most cores that one asks for.
jobs: 100
cores: 4
# Each retry asks for twice the memory and four times the time.
retries: 2
# Seconds for a file to show on the shared file system.
latency-wait: 60
