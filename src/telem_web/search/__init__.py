"""`telem_search`: ask the providers, fuse their lists, and fit the result to the budget."""
