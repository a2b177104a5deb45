"""`telem_fetch`: screen the URLs, read the pages, and keep what fits and matters."""
