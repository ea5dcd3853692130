# The plan maps the config to file names. A name has a hash of everything that determines the file,
# including code, so a change requests a new file and leaves the old one valid. The wildcards:
#
#   {data}    yeast-71335dc479          a dataset, with the hash of its parsed arrays
#   {splits}  repeats1-10.3f2a9c01bd    a block of repeats or split-half replicates, with the hash
#                                       of its fold count and seed
#   {chain}   smote+pls.7ab7241cee      a stage (a method up to one step), with the hash of its
#                                       hyperparameters and code
#
# `{params.launcher} SCRIPT` runs a file in scripts/, with its task as JSON on standard input.
# `supervise_fit.py` runs a method's script, and records a crash as the job's result.
#
# Params functions take `input`, which exempts them from Snakemake's `params` rerun trigger. Every
# value that affects the result is already hashed into the output's name.

import json
from contextlib import suppress
from pathlib import Path

from snakemake.exceptions import IncompleteCheckpointException

from skewbench.execution import outdated_outputs
from skewbench.execution.workdir import prune_artifacts
from skewbench.plan.stages import get_kernel_sentinel
from skewbench.plan.datasets import SENTINEL_DIRECTORY
from skewbench.execution.dispatcher import get_specification_file
from skewbench.config.portable_paths import to_relative_path
from skewbench.plan.resources import JobResources
from skewbench.execution.session import open_session
from skewbench.plan.environments import COMPUTE_ENVIRONMENT, REPORT_ENVIRONMENT
from skewbench.jobs.outdated_models import read_model_origin

session = open_session(workflow, config, checkpoints)
plan = session.plan

# Not global constraints, which would apply to the user's wildcards too.
WILDCARD_PATTERNS = {
    "data": "[^/]+",
    "splits": r"[a-z]+\d+-\d+\.[0-9a-f]{10}",
    "chain": r"[^/.]+\.[0-9a-f]{10}",
    "key": "[0-9a-f]{10}",
    "study": "|".join(plan.study_entries),
}


def to_inputs(paths):
    """Mark planned paths as `local`, so that Snakemake does not add the module prefix again."""
    return [local(session.loader.parse_sentinels.get(path, path)) for path in paths]


def to_user_file_inputs(paths):
    """Drop paths with braces, which parse as wildcards, and downloads that a dry run discards."""
    literal_paths = (to_relative_path(path) for path in paths if not {"{", "}"} & set(str(path)))
    return [local(path) for path in literal_paths if Path(path).is_file()]


def request_fits(paths):
    return to_inputs(session.dispatcher.request_fits(paths))


def get_launcher(wildcards, input):
    return session.dispatcher.build_launcher()


# Data.


def get_located_dataset(wildcards):
    return session.loader.get_located_dataset(wildcards.key, wildcards.stem)


def get_dataset_arrays(wildcards):
    return to_inputs([session.get_plan_entry(plan.data, wildcards.data).arrays_file])


def get_folds_task(wildcards, input):
    return json.dumps(session.get_plan_entry(plan.blocks, wildcards.splits).task)


# Fits.


def get_fit_job(wildcards):
    suffix = wildcards.get("splits") or wildcards.get("key")
    stage = session.get_plan_entry(plan.stages, wildcards.chain)
    return session.get_plan_entry(plan.fits, stage.get_artifact_path(wildcards.data, suffix))


def get_upstream_artifacts(wildcards):
    """Return the last reduced artifact, if any, and the resampled artifacts after it."""
    return to_inputs(get_fit_job(wildcards).upstream_paths)


def get_tuning_artifacts(wildcards):
    return to_inputs(get_fit_job(wildcards).tuning_paths)


def get_user_code_files(wildcards):
    return to_user_file_inputs(get_fit_job(wildcards).stage.user_code_files)


def get_kernel_sentinels(wildcards):
    return to_inputs(
        get_kernel_sentinel(name, plan.prefix)
        for name in get_fit_job(wildcards).stage.kernel_modules
    )


def get_fit_task(wildcards, input):
    return json.dumps(get_fit_job(wildcards).stage.task)


def get_fit_environment(wildcards):
    """Return envs/compute.yaml, or the method's own environment file."""
    return str(get_fit_job(wildcards).stage.environment_file)


def get_fit_memory_mb(wildcards, attempt):
    return get_fit_job(wildcards).resources.get_memory_mb(attempt)


def get_fit_runtime_minutes(wildcards, attempt):
    return get_fit_job(wildcards).resources.get_runtime_minutes(attempt)


def compute_job_priority(seconds):
    """Map `seconds` to [0, 1), so that long jobs start first and do not run alone at the end."""
    return seconds / (1 + seconds)


def get_fit_priority(wildcards):
    return compute_job_priority(plan.critical_path_seconds[get_fit_job(wildcards).path])


# Batches.


def get_batch_sentinel(wildcards):
    return f"{plan.prefix}{SENTINEL_DIRECTORY}/{wildcards.data}/{wildcards.key}.done"


def get_batch_inputs(wildcards):
    packer = session.dispatcher.batch_packer
    if not (batch := packer.batches_by_sentinel.get(get_batch_sentinel(wildcards))):
        return []  # In a cluster job, which packs no batches.
    inputs = to_inputs([*batch.data_inputs, *packer.get_stage_inputs(batch)])
    return inputs + ancient(to_inputs(batch.kernel_sentinels))


def get_batch_summary(wildcards):
    return session.dispatcher.get_batch_summary(get_batch_sentinel(wildcards))


def get_batch_memory_mb(wildcards, attempt):
    return JobResources(megabytes=get_batch_summary(wildcards)["megabytes"]).get_memory_mb(attempt)


def get_batch_runtime_minutes(wildcards, attempt):
    summary = get_batch_summary(wildcards)
    estimated_minutes = JobResources(summary["seconds"]).get_runtime_minutes(attempt)
    return max(estimated_minutes, summary["min_runtime"])


# Models.


def get_model_path(wildcards):
    return "{0}results/{study}/models/{dataset}/{method}.model".format(plan.prefix, **wildcards)


def get_planned_model(wildcards):
    session.get_study(wildcards.study)
    return session.get_plan_entry(plan.models, get_model_path(wildcards))


def get_model_arrays(wildcards):
    model, path = get_planned_model(wildcards), get_model_path(wildcards)
    if read_model_origin(Path(path)) != outdated_outputs.compute_model_origin(model):
        session.engine.force_rerun([path])
    return to_inputs([model.fit.data.arrays_file])


def find_planned_model(wildcards):
    """Return None until the study's checkpoints have completed."""
    return plan.models.get(get_model_path(wildcards))


def get_model_task(wildcards, input):
    model = find_planned_model(wildcards)
    return json.dumps(model and model.fit.stage.task | {"origin": model.origin})


def get_model_environment(wildcards):
    model = find_planned_model(wildcards)
    return str(model.fit.stage.environment_file if model else COMPUTE_ENVIRONMENT)


def get_model_resources(wildcards):
    model = find_planned_model(wildcards)
    return model.fit.resources if model else JobResources()


def get_model_memory_mb(wildcards, attempt):
    return get_model_resources(wildcards).get_memory_mb(attempt)


def get_model_runtime_minutes(wildcards, attempt):
    return get_model_resources(wildcards).get_runtime_minutes(attempt)


# Scores and summaries.


def get_scoring_job(wildcards):
    return session.get_plan_entry(plan.scoring_jobs, wildcards.key)


def get_scoring_memory_mb(wildcards, attempt):
    return get_scoring_job(wildcards).resources.get_memory_mb(attempt)


def get_scoring_runtime_minutes(wildcards, attempt):
    return get_scoring_job(wildcards).resources.get_runtime_minutes(attempt)


def get_ranking_job(wildcards):
    return session.get_plan_entry(plan.feature_ranking_jobs, wildcards.key)


def estimate_ranking_resources(wildcards):
    return JobResources(
        megabytes=session.get_plan_entry(plan.data, wildcards.data).shape.cell_count * 128e-6
    )


def get_ranking_memory_mb(wildcards, attempt):
    return estimate_ranking_resources(wildcards).get_memory_mb(attempt)


def get_ranking_runtime_minutes(wildcards, attempt):
    return estimate_ranking_resources(wildcards).get_runtime_minutes(attempt)


def list_fit_files(jobs):
    return [path for job in jobs.values() for path in job.fit_files]


def make_study_input_function(study, get_paths):
    """Bind `get_paths` to `study`. Study rules are local, so cluster jobs need no inputs."""

    def get_inputs(wildcards):
        if not session.engine.is_main_process:
            return []
        session.get_study(study)
        return to_inputs(get_paths(study))

    return get_inputs


def get_description_files(study):
    return [plan.study_outputs[study].description_path]


def get_score_artifacts(study):
    request_fits(list_fit_files(plan.studies[study].scoring_jobs))  # Pack all datasets at once.
    return plan.studies[study].dataset_files_by_stage["score_dataset"]


def get_ranking_artifacts(study):
    request_fits(list_fit_files(plan.studies[study].feature_ranking_jobs))
    return plan.studies[study].dataset_files_by_stage.get("rank_variables", [])


def get_prediction_artifacts(study):
    return session.dispatcher.request_fits(
        plan.studies[study].list_run_files("predictions", "calibrations")
    )


def list_writer_outputs(writers):
    """List one output per writer when executing, and all for `--report` and `--summary`."""
    files = (
        [] if session.engine.is_executing else [path for writer in writers for path in writer.files]
    )
    return [*(writer.declared_output for writer in writers), *files]


def get_writer_outputs(study, writer_name):
    return list_writer_outputs(plan.study_outputs[study].select_writers(writer_name))


def get_report_inputs(study):
    """Include the score files, so that they are never older than the report."""
    writers = map(plan.study_outputs[study].select_writers, ("figures", "scores"))
    return [writer.declared_output for group in writers for writer in group]


def get_data_ready_inputs(wildcards):
    """Keep the rules that generate a study's data in the DAG, for `--dag` and `--summary`."""
    if not session.engine.is_main_process or not session.loader.list_generated_files(
        wildcards.study
    ):
        return []
    return ancient(to_inputs([session.loader.get_ready_file(wildcards.study)]))


def get_study_file_inputs(wildcards):
    if not session.engine.is_main_process:
        return []
    directory = f"{plan.prefix}results/{wildcards.study}"
    path = f"{directory}/{wildcards.file}"
    is_user_file = Path(path).exists() and (
        wildcards.file not in outdated_outputs.load_checksum_history(Path(directory))
    )
    if is_user_file or session.engine.has_producer(path, include_skewbench_rules=False):
        # A missing input makes Snakemake skip this rule.
        return local(f"{path}.is-not-from-skewbench")
    writers = session.get_study_outputs(wildcards.study).writers.values()
    outputs = {file: writer.declared_output for writer in writers for file in writer.files}
    output = local(session.get_plan_entry(outputs, path))
    return output if session.engine.is_executing else ancient(output)


def get_caption(wildcards, input):
    outputs = plan.study_outputs.get(wildcards.study)
    return outputs and outputs.captions.get(f"{outputs.directory}/{wildcards.file}")


def make_report_output(study, name, caption):
    path, caption = f"results/{study}/{name}", f"../report/{caption}.rst"
    return report(path, caption=caption, category=study, labels={"file": name})


# Targets.


def collect_study_inputs(studies, get_paths):
    """Request all studies before waiting for any, so that their data are checked together."""
    if not session.engine.is_main_process:
        return []
    for study in studies:
        with suppress(IncompleteCheckpointException):
            session.get_study(study)
    return [path for study in studies for path in make_study_input_function(study, get_paths)(None)]


def get_study_targets(study):
    """Include the predictions, so that a missing one is rebuilt even if the summaries exist."""
    study_plan = plan.studies[study]
    request_fits(
        [*list_fit_files(study_plan.scoring_jobs), *list_fit_files(study_plan.feature_ranking_jobs)]
    )
    predictions = session.dispatcher.request_fits(study_plan.list_stage_files("predict"))
    return [*predictions, *list_writer_outputs(plan.study_outputs[study].default_writers)]


def get_stage_targets(study, stage_kind):
    return session.dispatcher.request_fits(plan.studies[study].list_stage_files(stage_kind))
