"""Count the rows that were read, excluded and used."""

from skewbench.data.row_metadata import RowFlowStep
from skewbench.io.findings import Finding
from skewbench.utils.formatting import format_count

ExcludedRowCounts = dict[str, int]
"""Row counts by exclusion reason, such as "without a label". Each row is counted once."""


def build_row_flow(
    used_row_count: int, excluded_row_counts: ExcludedRowCounts
) -> list[RowFlowStep]:
    return [
        RowFlowStep(what="Rows read", rows=used_row_count + sum(excluded_row_counts.values())),
        *(
            RowFlowStep(what=f"Left out: {reason}", rows=row_count)
            for reason, row_count in excluded_row_counts.items()
        ),
        RowFlowStep(what="Rows used", rows=used_row_count),
    ]


def report_excluded_rows(excluded_row_counts: ExcludedRowCounts) -> list[Finding]:
    return [
        Finding("excluded-rows", "fixed", f"Left out {format_count(row_count, 'row')} {reason}.")
        for reason, row_count in excluded_row_counts.items()
    ]
