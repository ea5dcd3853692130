# Splits -> resampled -> reduced -> predictions. A job runs one step on every split of a block.
#
# Resamplers and reducers may come in any order and number: each reads its upstream artifacts.


rule kernels:
    """Compile Numba's machine code into the user's cache, before the jobs that call it."""
    output:
        "results/stages/kernels/{module}.{key}.done",
    log:
        "logs/kernels/{module}.{key}.log",
    wildcard_constraints:
        **WILDCARD_PATTERNS,
    priority: 2
    localrule: True
    conda:
        str(COMPUTE_ENVIRONMENT)
    params:
        launcher=get_launcher,
    message:
        "compile {wildcards.module}"
    shell:
        "{params.launcher} kernels.py --module {wildcards.module:q} --output {output:q}"
        " --log {log:q} < /dev/null"


rule resample:
    """Resample each training set, and save the retained rows and how to build the new ones."""
    input:
        data=get_dataset_arrays,
        splits="data/folds/{data}/{splits}.npz",
        earlier=get_upstream_artifacts,
        code=ancient(get_user_code_files),
        kernels=ancient(get_kernel_sentinels),
    output:
        "results/stages/resampled/{data}/{chain}.{splits}.npz",
    log:
        "logs/resample/{data}/{chain}.{splits}.log",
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
        "resample {wildcards.data} {wildcards.chain} {wildcards.splits}"
    shell:
        "{params.launcher} supervise_fit.py --script resample.py --data {input.data:q}"
        " --splits {input.splits:q} --earlier {input.earlier:q} --watch {input.code:q}"
        " --output {output:q} --log {log:q} <<< {params.task:q}"


rule reduce:
    """Fit a reducer on each training set, and save the transformed training and test rows."""
    input:
        data=get_dataset_arrays,
        splits="data/folds/{data}/{splits}.npz",
        earlier=get_upstream_artifacts,
        code=ancient(get_user_code_files),
        kernels=ancient(get_kernel_sentinels),
    output:
        "results/stages/reduced/{data}/{chain}.{splits}.npz",
    log:
        "logs/reduce/{data}/{chain}.{splits}.log",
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
        "reduce {wildcards.data} {wildcards.chain} {wildcards.splits}"
    shell:
        "{params.launcher} supervise_fit.py --script reduce.py --data {input.data:q}"
        " --splits {input.splits:q} --earlier {input.earlier:q} --watch {input.code:q}"
        " --output {output:q} --log {log:q} <<< {params.task:q}"


rule tune:
    """Tune hyperparameters and the decision threshold, and fit the calibrator, per training set."""
    input:
        data=get_dataset_arrays,
        splits="data/folds/{data}/{splits}.npz",
        code=ancient(get_user_code_files),
        kernels=ancient(get_kernel_sentinels),
    output:
        "results/stages/choices/{data}/{chain}.{splits}.npz",
    log:
        "logs/tune/{data}/{chain}.{splits}.log",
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
        "tune {wildcards.data} {wildcards.chain} {wildcards.splits}"
    shell:
        "{params.launcher} supervise_fit.py --script tune.py --data {input.data:q}"
        " --splits {input.splits:q} --watch {input.code:q} --output {output:q} --log {log:q}"
        " <<< {params.task:q}"


rule predict:
    """Score every test row. A tuned method runs all of its steps here."""
    input:
        data=get_dataset_arrays,
        splits="data/folds/{data}/{splits}.npz",
        earlier=get_upstream_artifacts,
        choices=get_tuning_artifacts,
        code=ancient(get_user_code_files),
        kernels=ancient(get_kernel_sentinels),
    output:
        "results/stages/predictions/{data}/{chain}.{splits}.npz",
    log:
        "logs/predict/{data}/{chain}.{splits}.log",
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
        "predict {wildcards.data} {wildcards.chain} {wildcards.splits}"
    shell:
        "{params.launcher} supervise_fit.py --script predict.py --data {input.data:q}"
        " --splits {input.splits:q} --earlier {input.earlier:q} --choices {input.choices:q}"
        " --watch {input.code:q} --output {output:q} --log {log:q} <<< {params.task:q}"


rule measure_variables:
    """Measure feature importance on the test rows of each split, with `variables: true`."""
    input:
        data=get_dataset_arrays,
        splits="data/folds/{data}/{splits}.npz",
        choices=get_tuning_artifacts,
        code=ancient(get_user_code_files),
        kernels=ancient(get_kernel_sentinels),
    output:
        "results/stages/variables/{data}/{chain}.{splits}.npz",
    log:
        "logs/variables/{data}/{chain}.{splits}.log",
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
        "variables {wildcards.data} {wildcards.chain} {wildcards.splits}"
    shell:
        "{params.launcher} supervise_fit.py --script variables.py --data {input.data:q}"
        " --splits {input.splits:q} --choices {input.choices:q} --watch {input.code:q}"
        " --output {output:q} --log {log:q} <<< {params.task:q}"


rule predict_outside:
    """Fit a method on all rows, and score the external `test` file."""
    input:
        data=get_dataset_arrays,
        test=lambda wildcards: to_inputs(get_fit_job(wildcards).data_inputs["test"]),
        code=ancient(get_user_code_files),
        kernels=ancient(get_kernel_sentinels),
    output:
        "results/stages/outside/{data}/{chain}.{key}.npz",
    log:
        "logs/predict_outside/{data}/{chain}.{key}.log",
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
        "predict_outside {wildcards.data} {wildcards.chain}"
    shell:
        "{params.launcher} supervise_fit.py --script predict_outside.py --data {input.data:q}"
        " --test {input.test:q} --watch {input.code:q} --output {output:q} --log {log:q}"
        " <<< {params.task:q}"


rule fit_batch:
    """Run many fits as one job, with the scripts, outputs and logs of the per-fit rules."""
    input:
        get_batch_inputs,
    output:
        "results/stages/batches/{data}/{key}.done",
    log:
        "logs/fit_batch/{data}/{key}.log",
    wildcard_constraints:
        **WILDCARD_PATTERNS,
    priority: lambda wildcards: compute_job_priority(get_batch_summary(wildcards)["seconds"])
    conda:
        lambda wildcards: get_batch_summary(wildcards)["environment"]
    resources:
        mem_mb=get_batch_memory_mb,
        runtime=get_batch_runtime_minutes,
    params:
        launcher=get_launcher,
        fit_count=lambda wildcards, input: get_batch_summary(wildcards)["fit_count"],
        specification=lambda wildcards, output: get_specification_file(output[0]),
    message:
        "fit {wildcards.data}: {params.fit_count} stage files"
    shell:
        "{params.launcher} fit_batch.py --specification {params.specification:q}"
        " --output {output:q} --log {log:q} < /dev/null"


rule model:
    """Fit a method on all rows and save it. It runs only when its file is requested."""
    input:
        data=get_model_arrays,
        profile=ancient(
            lambda wildcards: to_inputs([get_planned_model(wildcards).fit.data.profile_file])
        ),
        code=ancient(
            lambda wildcards: to_user_file_inputs(
                get_planned_model(wildcards).fit.stage.user_code_files
            )
        ),
    output:
        "results/{study}/models/{dataset}/{method}.model",
    log:
        "logs/model/{study}/{dataset}/{method}.log",
    wildcard_constraints:
        **WILDCARD_PATTERNS,
    conda:
        get_model_environment
    resources:
        mem_mb=get_model_memory_mb,
        runtime=get_model_runtime_minutes,
    params:
        launcher=get_launcher,
        task=get_model_task,
    message:
        "model {wildcards.dataset} {wildcards.method}"
    shell:
        "{params.launcher} supervise_fit.py --script model.py --strict --data {input.data:q}"
        " --profile {input.profile:q} --watch {input.code:q} --output {output:q} --log {log:q}"
        " <<< {params.task:q}"
