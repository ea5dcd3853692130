# The default scheduler solves an integer program whenever a job ends, and crawls.
scheduler: greedy
# One failing method does not stop the others.
keep-going: true
# After a crash, simply run again. The workflow takes a lock that dies with the process.
rerun-incomplete: true
nolock: true
# Names and stamps already cover settings and code, wherever the folder or the install moves.
rerun-triggers: [mtime, software-env]
