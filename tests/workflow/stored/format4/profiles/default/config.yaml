# The default scheduler solves an integer program whenever a job ends, and crawls.
scheduler: greedy
# One failing job does not stop the others.
keep-going: true
# After a crash, simply run again. The workflow takes a lock that dies with the process.
rerun-incomplete: true
nolock: true
quiet: [host]
