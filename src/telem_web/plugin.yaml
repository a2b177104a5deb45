name: telem
version: 0.1.0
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
  - httpx>=0.27
  - pydantic>=2.7
  - pypdfium2>=5
  - telem-sdk>=0.2.2
  - turbohtml>=1.15.4
