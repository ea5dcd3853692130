import pandas as pd

variant = snakemake.params.variant  # noqa: F821
table = pd.read_csv(snakemake.input[0], names=["age", "year", "nodes", "outcome"])  # noqa: F821
majority, minority = (table[table.outcome == label] for label in (1, 2))
minority = minority.sample(round(len(majority) / variant["imbalance_ratio"]), random_state=1)
table = pd.concat([majority.assign(outcome="survived"), minority.assign(outcome="died")])

# As many rows of each class, so that the imbalance ratio stays.
swap_count = round(len(minority) * variant["label_noise"])
table.loc[minority.sample(swap_count, random_state=2).index, "outcome"] = "survived"
table.loc[majority.sample(swap_count, random_state=3).index, "outcome"] = "died"
table.sort_index().to_csv(snakemake.output[0], index=False)  # noqa: F821
