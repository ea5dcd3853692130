# Target rules: one for each study, and one for each stage of the default studies.

STAGE_TARGETS = {
    "all_folds": lambda study: plan.studies[study].list_stage_files("folds"),
    "all_resampled": lambda study: get_stage_targets(study, "resample"),
    "all_reduced": lambda study: get_stage_targets(study, "reduce"),
    "all_choices": lambda study: get_stage_targets(study, "tune"),
    "all_predictions": lambda study: get_stage_targets(study, "predict"),
    "all_scores": lambda study: get_writer_outputs(study, "scores"),
    "all_figures": lambda study: get_writer_outputs(study, "figures"),
}

for study_name in plan.study_entries:

    rule:
        """Run one study, up to its report."""
        name:
            study_name
        input:
            make_study_input_function(study_name, get_study_targets),
        message:
            study_name


for stage_target, get_stage_files in STAGE_TARGETS.items():

    rule:
        """Run the default studies up to one stage."""
        name:
            stage_target
        input:
            lambda wildcards, get_paths=get_stage_files: collect_study_inputs(
                plan.default_studies, get_paths
            ),
        message:
            stage_target


rule prune:
    """Delete the artifacts that no study of the config needs any more. A dry run lists them."""
    log:
        "logs/prune.log",
    localrule: True
    params:
        files=lambda wildcards: "".join(f"\n  {file}" for file in session.list_unused_artifacts()),
    message:
        "prune: {params.files}"
    run:
        prune_artifacts(session.list_unused_artifacts(), log[0])
