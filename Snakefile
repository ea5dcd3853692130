# Without the second argument, Snakemake would forget that `all` is the default target.
# fmt: off
include: "workflow/Snakefile", overwrite_default_target=True
# fmt: on
