"""Write and read a study's CSV score files."""
