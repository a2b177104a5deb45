# Every setting with its default. Merge what you need into Hermes' own settings.
plugins:
  entries:
    telegram-stickers:
      settings:
        packs: [] # Short names or t.me/addstickers/ links, favourite first
        owners: [] # Numeric Telegram user ids
        learn_packs: true
        max_learned_packs: 100 # 0 for no limit
        default_packs: true
        setup: true
        turn_hint: true
        cooldown_seconds: 20 # 0 for no limit
        min_messages_between: 6 # 0 for no limit
        describe_batch: 30
        allow_other_chats: false
        api_base: "" # Only for a self-hosted Bot API server
