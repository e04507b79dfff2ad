# Sourced by ./run and ./check. Makes .venv hold the project with the extras in $1, and sets $bin.
prepare_environment() {
  local venv="$root/.venv" python wanted
  python=${PYTHON:-$(command -v python3 || command -v python)}
  if ! "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then
    echo "Creepage needs Python 3.11 or later. Install it, or point PYTHON at it." >&2
    exit 2
  fi
  [ -f "$venv/pyvenv.cfg" ] || "$python" -m venv "$venv"
  bin="$venv/bin"
  [ -d "$bin" ] || bin="$venv/Scripts"

  wanted="$root $(cat "$root"/{pyproject.toml,package-lock.json,hatch_build.py} | cksum)"
  if [ -d "$root/static/vendor" ] && grep -qsF "$wanted $1" "$venv/installed"; then
    return
  fi
  echo "Installing into .venv. The first time takes a few minutes." >&2
  install_cpu_torch "$bin/python" "$root" >&2
  "$bin/python" -m pip install --quiet --no-compile --editable "$root[$1]" >&2
  # pip would compile on one core, and the libraries' own tests too. Like pip, pass over odd files.
  "$bin/python" -m compileall -qq -j 0 -x '[/\\]tests[/\\]' "$venv" >/dev/null 2>&1 || true
  echo "$wanted $1" >"$venv/installed"
}

# On Linux, PyPI's torch is a 3 GB build for graphics cards, which Creepage has no use for.
install_cpu_torch() {
  local pin
  pin=$(grep -o 'torch==[0-9.]*' "$2/pyproject.toml")
  [ "$(uname)" = Linux ] || return 0
  "$1" -m pip install --quiet --no-compile --no-deps --no-index "$pin" 2>/dev/null ||
    "$1" -m pip install --quiet --no-compile --no-deps "$pin" \
      --index-url https://download.pytorch.org/whl/cpu ||
    echo "PyTorch's CPU index is out of reach, so pip will fetch the larger build."
}
