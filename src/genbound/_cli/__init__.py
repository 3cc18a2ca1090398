"""The command line: commands, table reading and model presets."""
