"""Stands in for the search engines behind ddgs, whose native HTTP client no test could keep on loopback.

The query says what to do.
"""

import os
import time

from .exceptions import DDGSException


class DDGS:
    def __init__(self, timeout):
        pass

    def text(self, query, max_results):
        if "hang" in query:
            time.sleep(60)
        if "crash" in query:
            os._exit(9)
        if "nothing" in query:
            raise DDGSException("No results found.")
        body = f"asked {query!r} in process {os.getpid()} with key {os.environ.get('EXA_API_KEY')}"
        return [{"title": "From ddgs", "href": "https://example.org/shared/", "body": body}]
