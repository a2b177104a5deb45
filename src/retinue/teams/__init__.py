"""Teams as files: bots, rooms and routines, exported and imported as YAML."""
