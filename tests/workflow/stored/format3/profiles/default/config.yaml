# The default scheduler solves an integer program whenever a job ends, and crawls.
scheduler: greedy
# One failing job does not stop the others.
keep-going: true
# After a crash, simply run again. An output exists whole or not at all, and the workflow takes a
# lock that dies with the process.
ignore-incomplete: true
nolock: true
# Names already cover settings, code and software, wherever the folder or install moves.
rerun-triggers: [mtime]
# A summary's reason lists hundreds of files. `--quiet host` brings the reasons back.
quiet: [host, reason]
