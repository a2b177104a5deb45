name: telegram-stickers
version: 0.2.0
manifest_version: 1
description: Answer with Telegram stickers, picked by meaning and paced like a person.
license: MIT
requires_env:
  - name: TELEGRAM_BOT_TOKEN
    description: The token that your Telegram gateway already uses
    secret: true
provides_tools:
  - telegram_sticker_send
  - telegram_sticker_react
  - telegram_sticker_find
  - telegram_sticker_mute
  - telegram_sticker_settings
provides_hooks:
  - pre_gateway_dispatch
  - pre_llm_call
  - post_api_request
  - transform_llm_output
  - on_session_end
