"""A Hermes home that talks to one local model and to nothing else."""

from __future__ import annotations

import json
import time
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from .model import MODEL

ENVIRONMENT = {"HERMES_DISABLE_LAZY_INSTALLS": "1", "HERMES_TELEGRAM_DISABLE_FALLBACK_IPS": "1"}


def offline_config(model_url: str) -> dict[str, Any]:
    endpoint = {"provider": "custom", "base_url": model_url, "api_key": "scripted"}
    return {
        "model": endpoint | {"default": MODEL, "context_length": 200_000},
        "auxiliary": {"vision": endpoint | {"model": MODEL}, "title_generation": {"enabled": False}},
        "plugins": {"enabled": [], "auto_update_check_hours": 0},
        "security": {"allow_lazy_installs": False, "tirith_enabled": False},
        "updates": {"check": False},
        "model_catalog": {"enabled": False},
        "models_dev": {"url": f"{model_url}/none"},
        "curator": {"enabled": False},
        "tools": {"connectors": {"enabled": False}},
        "memory": {"nudge_interval": 0},
        "skills": {"creation_nudge_interval": 0},
        "telemetry": {"shared_metrics": {"enabled": False, "send": False}},
    }


def write_offline_home(home: Path, config: dict[str, Any]) -> None:
    """Write `config`, and fresh caches so that Hermes looks up no model catalogue."""
    (home / "cache").mkdir(parents=True, exist_ok=True)
    YAML().dump(config, home / "config.yaml")
    caches = {
        "models_dev_cache.json": {"none": {"models": {}}},
        "cache/openrouter_model_metadata.json": {"none": {"context_length": 200_000}},
        # Only 0.19.0 checks for updates whatever the settings say.
        ".update_check": {"ts": time.time(), "behind": 0, "rev": None, "ver": "0.19.0"},
    }
    for name, content in caches.items():
        (home / name).write_text(json.dumps(content), encoding="utf-8")
