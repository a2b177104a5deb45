name: telem
version: 0.2.0
manifest_version: 1
description: Batched web search and page reading, through Telem or with no key at all
license: MIT
provides_tools:
  - telem_search
  - telem_fetch
provides_hooks:
  - pre_api_request
  - post_api_request
  - subagent_start
  - on_session_finalize
python_dependencies:
  - ddgs>=9.5
  - feedparser>=6.0.11
  - firecrawl-anydoc>=0.2.4
  - httpx>=0.27
  - psutil>=5.9
  - pydantic>=2.7
  - pypdfium2>=5
  - turbohtml>=1.15.4
  - websockets>=15
