# Sourced by the other scripts: finds or fetches uv, and defines `install` for the project's .venv.
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
export PATH="$PATH:$root/.tools/uv/bin"
parallel=$((2 * $(getconf _NPROCESSORS_ONLN) > 8 ? 8 : 2 * $(getconf _NPROCESSORS_ONLN)))

if ! command -v uv >/dev/null; then
  echo "Fetching uv into $root/.tools" >&2
  if python3 -m pip --version >/dev/null 2>&1; then
    python3 -m pip install --quiet --target "$root/.tools/uv" uv
  else
    python3 -m venv "$root/.tools/uv"
    "$root/.tools/uv/bin/pip" install --quiet uv
  fi
fi

# Usage: install [more arguments for `uv pip install`]
install() {
  # Hermes 0.19.0 runs on 3.11 to 3.13; uv fetches one of them if the machine has none.
  [[ -x $root/.venv/bin/python ]] || uv venv --quiet --clear --python '>=3.11,<3.14' "$root/.venv"
  # Without bytecode a bot's first start takes several times as long.
  (cd "$root" && uv pip install --quiet --compile-bytecode --python .venv --editable '.[hermes]' "$@")
}
