"""The `telem_search` tool, which asks the providers, fuses their lists and fits them to a budget."""
