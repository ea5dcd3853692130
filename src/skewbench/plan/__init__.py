"""Resolve a config to the artifact paths, jobs and resource requests of the workflow."""
