"""Speech to text, by whichever service the profile has set up."""

from __future__ import annotations

import os
import shutil
import tempfile

from . import management
from .channel import Params


def transcribe(path: str) -> Params:
    management.load_profile()
    # With nothing set up, 0.19.0 would install a speech engine and download its model, unasked.
    os.environ["HERMES_DISABLE_LAZY_INSTALLS"] = "1"
    os.environ.pop("HERMES_LAZY_INSTALL_TARGET", None)
    from hermes_cli.plugins import discover_plugins
    from tools import transcription_tools as stt

    discover_plugins()  # A plugin may be the service.
    if stt._get_provider(stt._load_stt_config()) == "none":
        return {"is_set_up": False, "text": "", "error": ""}
    with tempfile.TemporaryDirectory() as folder:
        # Messengers give Ogg files these names, which 0.19.0 refuses.
        is_ogg = path.lower().endswith((".oga", ".opus"))
        result = stt.transcribe_audio(shutil.copy(path, f"{folder}/voice.ogg") if is_ogg else path)
    return {
        "is_set_up": True,
        "text": str(result.get("transcript") or ""),
        "error": str(result.get("error") or ""),
    }
