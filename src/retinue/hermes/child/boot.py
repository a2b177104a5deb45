"""Starts the script named by the last argument. `python -m` cannot, in a plugin installed as a folder."""

import importlib.util
import sys
from pathlib import Path

if __name__ == "__main__":
    spec = importlib.util.spec_from_file_location("retinue_child", Path(__file__).with_name("__init__.py"))
    assert spec
    sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    importlib.import_module("retinue_child.installs").release_hold()
    importlib.import_module(f"retinue_child.{sys.argv.pop()}").main()
