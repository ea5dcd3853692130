# Diagnostics that the two reproduced papers report besides scores. Any study can enable them.


rule rmsep:
    """Compute the prediction error by number of PLS and PCA components."""
    input:
        data=get_dataset_arrays,
        splits="data/folds/{data}/{splits}.npz",
    output:
        "results/stages/rmsep/{data}/{chain}.{splits}.npz",
    log:
        "logs/rmsep/{data}/{chain}.{splits}.log",
    wildcard_constraints:
        **WILDCARD_PATTERNS,
    priority: get_fit_priority
    conda:
        get_fit_environment
    resources:
        mem_mb=get_fit_memory_mb,
        runtime=get_fit_runtime_minutes,
    params:
        launcher=get_launcher,
        task=get_fit_task,
    message:
        "rmsep {wildcards.data} {wildcards.chain} {wildcards.splits}"
    shell:
        "{params.launcher} supervise_fit.py --script rmsep.py --strict --data {input.data:q}"
        " --splits {input.splits:q} --output {output:q} --log {log:q} <<< {params.task:q}"


rule census:
    """Count the rows that a resampler adds to and removes from a full dataset."""
    input:
        data=get_dataset_arrays,
        code=ancient(get_user_code_files),
        kernels=ancient(get_kernel_sentinels),
    output:
        "results/stages/census/{data}/{chain}.npz",
    log:
        "logs/census/{data}/{chain}.log",
    wildcard_constraints:
        **WILDCARD_PATTERNS,
    priority: get_fit_priority
    conda:
        get_fit_environment
    resources:
        mem_mb=get_fit_memory_mb,
        runtime=get_fit_runtime_minutes,
    params:
        launcher=get_launcher,
        task=get_fit_task,
    message:
        "census {wildcards.data} {wildcards.chain}"
    shell:
        "{params.launcher} supervise_fit.py --script census.py --data {input.data:q}"
        " --watch {input.code:q} --output {output:q} --log {log:q} <<< {params.task:q}"
