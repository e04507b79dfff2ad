# Sourced with $root set to the checkout.
oldest_minor=$(sed -n 's/^requires-python = ">=3\.\([0-9]*\),.*/\1/p' "$root/pyproject.toml")
newest_minor=$(($(sed -n 's/^requires-python = .*<3\.\([0-9]*\)".*/\1/p' "$root/pyproject.toml") - 1))

# Makes .venv hold the project with the extra "all", and the extra in $1 if given. Sets $bin.
prepare_environment() {
  local venv="$root/.venv" wanted extras=all
  find_bin
  wanted="$root $(cat "$root"/{pyproject.toml,constraints.txt,package-lock.json,hatch_build.py} | cksum)"
  if [ -d "$root/static/vendor" ] && has_the_chosen_python &&
    grep -qsF "$wanted ${1:-}" "$venv/installed"; then
    return
  fi
  rm -f "$venv/installed"
  # A .venv may have been left half made, or have lost its Python to an upgrade.
  if ! { has_the_chosen_python && is_supported "$bin/python" && has_pip; }; then
    make_venv
  fi
  echo "Installing into .venv. The first time takes a few minutes." >&2
  if [ -n "${WITHOUT_TORCH:-}" ] || ! install_torch "$bin/python" >&2; then
    extras=all-but-torch
  fi
  "$bin/python" -m pip install --quiet --no-compile --constraint "$root/constraints.txt" \
    --editable "$root[$extras${1:+,$1}]" >&2 ||
    refuse "pip could not install Creepage, for the reason above. Put that right and try again."
  if [ $extras != all ]; then
    echo "Installed without PyTorch. Everything works but training on UV video, so cameras" \
      "cannot be calibrated on this machine. To try for PyTorch again, delete .venv/installed." >&2
  fi
  # pip would compile on one core, and the libraries' own tests too. Like pip, pass over odd files.
  "$bin/python" -m compileall -qq -j 0 -x '[/\\]tests[/\\]' "$venv" >/dev/null 2>&1 || true
  echo "$wanted ${1:-}" >"$venv/installed"
}

refuse() {
  echo "$*" >&2
  exit 2
}

find_bin() {
  bin="$root/.venv/bin"
  [ -d "$bin" ] || bin="$root/.venv/Scripts"
}

has_pip() { "$bin/python" -m pip --version >/dev/null 2>&1; }

is_supported() {
  "$1" -c "import sys; sys.exit(not (3, $oldest_minor) <= sys.version_info[:2] <= (3, $newest_minor))" \
    >/dev/null 2>&1
}

has_the_chosen_python() {
  [ -x "$bin/python" ] || return 1
  [ -z "${PYTHON:-}" ] || [ "$("$PYTHON" --version 2>&1)" = "$("$bin/python" --version 2>&1)" ]
}

make_venv() {
  local python names=(python3 python $(seq -f python3.%g "$newest_minor" -1 "$oldest_minor"))
  [ -z "${PYTHON:-}" ] || names=("$PYTHON")
  for python in "${names[@]}"; do
    is_supported "$python" || continue
    "$python" -m venv --clear "$root/.venv" >&2 ||
      refuse "$python could not make .venv, for the reason above. On Debian and Ubuntu, it needs" \
        "the package python3-venv. Put that right and try again."
    find_bin
    return
  done
  refuse "Creepage needs Python 3.$oldest_minor to 3.$newest_minor." \
    "Install one, or point PYTHON at it."
}

# With the Python in $1. Fails where torch has no wheel.
install_torch() {
  local pin install=("$1" -m pip install --quiet --no-compile --no-deps --only-binary :all:)
  pin=$(grep -o 'torch==[0-9.]*' "$root/pyproject.toml")
  "${install[@]}" --no-index "$pin" 2>/dev/null && return
  # On Linux, PyPI's torch is a 3 GB build for graphics cards, which Creepage has no use for.
  if [ "$(uname)" = Linux ]; then
    "${install[@]}" --index-url https://download.pytorch.org/whl/cpu "$pin" 2>/dev/null && return
    echo "PyTorch's own index gave no small build, so pip will try for the larger one."
  fi
  "${install[@]}" "$pin"
}
