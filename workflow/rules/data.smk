# Raw file -> arrays -> splits. These rules are local, so that compute nodes need no network.
#
# An input is `ancient` if its content is already hashed into the output's name.


checkpoint await_data:
    """Wait for the rules that generate a study's data files, if there are any."""
    input:
        lambda wildcards: to_inputs(session.loader.list_generated_files(wildcards.study)),
    output:
        touch("results/stages/plans/{study}.ready"),
    wildcard_constraints:
        **WILDCARD_PATTERNS,
    localrule: True
    message:
        "await the data of {wildcards.study}"


rule parse:
    """Parse a dataset's files into a directory in data/folds/, named by the arrays' hash."""
    input:
        raw=ancient(lambda wildcards: to_user_file_inputs(get_located_dataset(wildcards).checksums)),
    output:
        "results/stages/batches/parse/{stem}.{key}.parsed",
    log:
        "logs/parse/{stem}-{key}.log",
    wildcard_constraints:
        **WILDCARD_PATTERNS,
    priority: 1
    localrule: True
    conda:
        str(COMPUTE_ENVIRONMENT)
    params:
        launcher=get_launcher,
        task=lambda wildcards, input: json.dumps(get_located_dataset(wildcards).task),
    message:
        "parse {wildcards.stem}"
    shell:
        "{params.launcher} parse.py --output {output:q} --log {log:q} <<< {params.task:q}"


checkpoint check_data:
    """Wait until all datasets are parsed. Their findings are then checked, and the fits planned."""
    input:
        lambda wildcards: to_inputs(session.loader.check_data_inputs[wildcards.key]),
    output:
        touch("results/stages/batches/check_data/{key}.checked"),
    wildcard_constraints:
        **WILDCARD_PATTERNS,
    localrule: True
    message:
        "check the data"


checkpoint reject_data:
    """Fail immediately if a study cannot be planned. The exit summary gives the error."""
    output:
        ensure(touch("results/stages/batches/check_data/rejected"), non_empty=True),
    retries: 0
    localrule: True
    message:
        "reject the data"


rule folds:
    """Generate the train/test splits for one block of repeats or split-half replicates."""
    input:
        data=get_dataset_arrays,
    output:
        "data/folds/{data}/{splits}.npz",
    log:
        "logs/folds/{data}/{splits}.log",
    wildcard_constraints:
        **WILDCARD_PATTERNS,
    priority: 1
    localrule: True
    conda:
        str(COMPUTE_ENVIRONMENT)
    params:
        launcher=get_launcher,
        task=get_folds_task,
    message:
        "folds {wildcards.data} {wildcards.splits}"
    shell:
        "{params.launcher} folds.py --data {input.data:q} --output {output:q} --log {log:q}"
        " <<< {params.task:q}"
