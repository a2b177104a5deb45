"""The `telem_fetch` tool, which screens URLs, reads the pages and fits them to a budget."""
