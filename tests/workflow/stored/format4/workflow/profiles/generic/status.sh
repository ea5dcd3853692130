#!/bin/sh
# Print running, success or failed for the job whose id is $1.
id=${1%%;*}
state=$(sacct --jobs "$id" --allocations --noheader --parsable2 --format State 2> /dev/null)
# Without accounting, or before it has heard of the job, ask the controller.
if [ -z "$state" ] && ! state=$(squeue --jobs "$id" --states all --noheader --format %T 2>&1); then
    case $state in
        # It ended long ago. Snakemake then checks that its outputs exist.
        *"Invalid job id"*) state=COMPLETED ;;
        # The controller is busy.
        *"Unable to contact"* | *"timed out"*) state=UNKNOWN ;;
        *) echo "status.sh could not ask Slurm about job $id: $state" >&2; exit 1 ;;
    esac
fi
case $state in
    COMPLETED* | "") echo success ;;
    BOOT_FAIL* | CANCELLED* | DEADLINE* | FAILED* | NODE_FAIL* | OUT_OF_MEMORY* | PREEMPTED* | TIMEOUT*)
        echo failed ;;
    *) echo running ;;
esac
