# Predictions -> scores of each dataset -> a study's score files, figures, tables and report.
#
# The per-study rules take seconds, so they are local and skip the cluster queue.


rule score_dataset:
    """Compute the metrics, confidence intervals and comparisons of all methods on one dataset."""
    input:
        data=get_dataset_arrays,
        test=lambda wildcards: to_inputs(get_scoring_job(wildcards).test_files),
        fits=lambda wildcards: request_fits(get_scoring_job(wildcards).fit_files),
    output:
        "results/stages/scores/{data}/{key}.npz",
    log:
        "logs/score_dataset/{data}/{key}.log",
    wildcard_constraints:
        **WILDCARD_PATTERNS,
    conda:
        str(COMPUTE_ENVIRONMENT)
    resources:
        mem_mb=get_scoring_memory_mb,
        runtime=get_scoring_runtime_minutes,
    params:
        launcher=get_launcher,
        rmsep=lambda wildcards, input: get_scoring_job(wildcards).rmsep_files,
        census=lambda wildcards, input: get_scoring_job(wildcards).resampling_count_files,
        watch=lambda wildcards, input: list(map(str, get_scoring_job(wildcards).user_code_files)),
        # The task maps each method to its fit artifacts.
        task=lambda wildcards, input: json.dumps(get_scoring_job(wildcards).task),
    message:
        "score {wildcards.data}"
    shell:
        "{params.launcher} score_dataset.py --data {input.data:q} --test {input.test:q}"
        " --rmsep {params.rmsep:q} --census {params.census:q} --watch {params.watch:q}"
        " --output {output:q} --log {log:q} <<< {params.task:q}"


rule rank_variables:
    """Rank one dataset's features by importance for each method, under the user's column names."""
    input:
        data=get_dataset_arrays,
        profile=lambda wildcards: to_inputs([get_ranking_job(wildcards).profile_file]),
        fits=lambda wildcards: request_fits(get_ranking_job(wildcards).fit_files),
    output:
        "results/stages/rankings/{data}/{key}.npz",
    log:
        "logs/rank_variables/{data}/{key}.log",
    wildcard_constraints:
        **WILDCARD_PATTERNS,
    conda:
        str(COMPUTE_ENVIRONMENT)
    resources:
        mem_mb=get_ranking_memory_mb,
        runtime=get_ranking_runtime_minutes,
    params:
        launcher=get_launcher,
        task=lambda wildcards, input: json.dumps(
            {"runs": get_ranking_job(wildcards).files_by_method}
        ),
    message:
        "rank the variables of {wildcards.data}"
    shell:
        "{params.launcher} rank_variables.py --data {input.data:q} --profile {input.profile:q}"
        " --output {output:q} --log {log:q} <<< {params.task:q}"


rule describe_study:
    """Save the study's description, under a name that has the hash of its content."""
    input:
        get_data_ready_inputs,
    output:
        "results/stages/plans/{study}.{key}.npz",
    log:
        "logs/describe_study/{study}.{key}.log",
    wildcard_constraints:
        **WILDCARD_PATTERNS,
    localrule: True
    conda:
        str(COMPUTE_ENVIRONMENT)
    params:
        launcher=get_launcher,
        task=lambda wildcards, input: json.dumps(
            session.get_plan_entry(plan.study_outputs, wildcards.study).task
        ),
    message:
        "describe {wildcards.study}"
    shell:
        "{params.launcher} describe_study.py --output {output:q} --log {log:q} <<< {params.task:q}"


# These rules declare the files that every study has. Their other files depend on the data.
for study_name in plan.study_entries:

    rule:
        """Write a study's score files."""
        name:
            f"{study_name}.scores"
        input:
            description=make_study_input_function(study_name, get_description_files),
            scores=make_study_input_function(study_name, get_score_artifacts),
        output:
            make_report_output(study_name, "summary.csv", "summary"),
            make_report_output(study_name, "scores.csv", "scores"),
            make_report_output(study_name, "tests.csv", "tests"),
        log:
            f"logs/summary/{study_name}.scores.log",
        localrule: True
        conda:
            str(COMPUTE_ENVIRONMENT)
        params:
            launcher=get_launcher,
        message:
            f"{study_name}.scores"
        shell:
            "{params.launcher} write_score_files.py --description {input.description:q}"
            " --scores {input.scores:q} --log {log:q} < /dev/null"

    rule:
        """Write each row's out-of-fold score and probability under every method."""
        name:
            f"{study_name}.cases"
        input:
            description=make_study_input_function(study_name, get_description_files),
            scores=make_study_input_function(study_name, get_score_artifacts),
            data=make_study_input_function(
                study_name, lambda study: plan.studies[study].dataset_files_by_stage["parse"]
            ),
            profiles=make_study_input_function(
                study_name, lambda study: plan.studies[study].dataset_files_by_stage["profile"]
            ),
            predictions=make_study_input_function(study_name, get_prediction_artifacts),
        output:
            f"results/{study_name}/predictions.csv",
        log:
            f"logs/cases/{study_name}.cases.log",
        localrule: True
        conda:
            str(COMPUTE_ENVIRONMENT)
        params:
            launcher=get_launcher,
        message:
            f"{study_name}.cases"
        shell:
            "{params.launcher} write_predictions.py --description {input.description:q}"
            " --scores {input.scores:q} --data {input.data:q} --profiles {input.profiles:q}"
            " --log {log:q} < /dev/null"

    rule:
        """Draw one batch of a study's figures. The output lists them."""
        name:
            f"{study_name}.figures"
        input:
            description=make_study_input_function(study_name, get_description_files),
            scores=make_study_input_function(study_name, get_score_artifacts),
            variables=make_study_input_function(study_name, get_ranking_artifacts),
        output:
            f"results/{study_name}/.written/{study_name}.figures.{{batch}}.json",
        log:
            f"logs/figures/{study_name}.figures.{{batch}}.log",
        localrule: True
        conda:
            str(REPORT_ENVIRONMENT)
        params:
            launcher=get_launcher,
        message:
            f"{study_name}.figures.{{wildcards.batch}}"
        shell:
            "{params.launcher} figures.py --description {input.description:q}"
            " --scores {input.scores:q} --variables {input.variables:q}"
            " --batch {wildcards.batch:q} --log {log:q} < /dev/null"

    rule:
        """Write a study's tables, summary text, provenance and report.html."""
        name:
            f"{study_name}.report"
        input:
            description=make_study_input_function(study_name, get_description_files),
            scores=make_study_input_function(study_name, get_score_artifacts),
            variables=make_study_input_function(study_name, get_ranking_artifacts),
            writer_outputs=make_study_input_function(study_name, get_report_inputs),
        output:
            page=make_report_output(study_name, "report.html", "page"),
            answer=f"results/{study_name}/answer.txt",
            provenance=make_report_output(study_name, "provenance.json", "provenance"),
        log:
            f"logs/report/{study_name}.report.log",
        localrule: True
        conda:
            str(REPORT_ENVIRONMENT)
        params:
            launcher=get_launcher,
        message:
            f"{study_name}.report"
        shell:
            "{params.launcher} report.py --description {input.description:q}"
            " --scores {input.scores:q} --variables {input.variables:q} --log {log:q} < /dev/null"


rule study_figure:
    """Make one of a study's PNG figures a target or an input, by waiting for its writer."""
    input:
        get_study_file_inputs,
    output:
        report(
            "results/{study}/{file}",
            caption="../report/figure.rst",
            category="{study}",
            labels=lambda wildcards: {"file": Path(wildcards.file).name},
        ),
    wildcard_constraints:
        **WILDCARD_PATTERNS,
        file=r"figures/[^/]+\.png",
    localrule: True
    params:
        caption=get_caption,
    message:
        "{output}"


rule study_file:
    """Make any other file of a study a target or an input, by waiting for its writer."""
    input:
        get_study_file_inputs,
    output:
        "results/{study}/{file}",
    wildcard_constraints:
        **WILDCARD_PATTERNS,
        file=r"figures/[^/]+\.pdf|tables/[^/]+|(?!(summary|scores|tests|predictions)\.)[^/]+\.csv",
    localrule: True
    message:
        "{output}"
