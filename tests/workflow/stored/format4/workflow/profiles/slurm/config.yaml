executor: slurm
# default-resources:
#   slurm_account: my-account
#   slurm_partition: my-partition
slurm-logdir: logs/cluster
slurm-init-seconds-before-status-checks: 10
# Submissions at a time, and the most cores that one asks for.
jobs: 100
cores: 4
# Each retry asks for twice the memory and four times the time.
retries: 2
# Seconds for a file to show on the shared file system.
latency-wait: 60
