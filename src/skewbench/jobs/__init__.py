"""Runtime support for the rule scripts: arguments, artifact I/O and failure records."""
