#!/usr/bin/env bash
# Runs a command with Windows' CPython and wheels under Wine, on this checkout's source:
#
#     scripts/wine.sh python -m pytest tests/tables
#     scripts/wine.sh cmd
#
# It needs micromamba, uv, and Debian's wine, wine64 and gcc-mingw-w64-x86-64-win32. The first run
# builds 2.5 GB in .wine/, or in $WINE_FOLDER. Wine is not Windows: docs/installing.md says
# what it cannot show.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
folder=${WINE_FOLDER:-$root/.wine}
python=$folder/python

export WINEPREFIX=$folder/prefix WINEDEBUG=-all
export WINEPATH="Z:$python;Z:$python/Scripts;Z:$python/Library/bin"
# Wine's own C runtime lacks functions that NumPy calls. Mono, Gecko and the debugger stay off.
export WINEDLLOVERRIDES='ucrtbase=n,b;mscoree,mshtml,winedbg.exe='
# Intel's OpenMP aborts when it asks Wine about the processors.
export KMP_AFFINITY=disabled
export ORT_DISABLE_TELEMETRY=1
unset PYTHONPATH

# Python takes a terminal or a pipe for a standard stream under Wine, but not a file.
[ -t 1 ] || exec > >(cat)
[ -t 2 ] || exec 2> >(cat >&2)

build() {
    [ -d "$python" ] ||
        micromamba create --yes --quiet --prefix "$python" --platform win-64 \
            --channel conda-forge python=3.12
    rm -f "$python/DLLs/_wmi.pyd" # its queries hang under Wine
    uv pip install --quiet --python-version 3.12 --python-platform x86_64-pc-windows-msvc \
        --target "$python/Lib/site-packages" --constraint "$root/constraints.txt" \
        --requirement "$root/pyproject.toml" --extra dev pip hatchling editables

    # Wine 8 has no CopyFile2, and shutil does without it.
    echo 'import _winapi; vars(_winapi).pop("CopyFile2", None)' >"$python/Lib/site-packages/wine.pth"
    # Wheels that are written in Rust import ProcessPrng, which Wine 8 does not have.
    x86_64-w64-mingw32-gcc -shared -o "$python/bcryptprimitives.dll" -x c - -ladvapi32 <<'C'
#include <windows.h>
BOOLEAN NTAPI SystemFunction036(PVOID, ULONG);
__declspec(dllexport) BOOL WINAPI ProcessPrng(PBYTE to, SIZE_T n) { return SystemFunction036(to, n); }
C

    wine winecfg -v win10
    wine python -m pip install --quiet --no-deps --no-build-isolation --editable "Z:$root"
}

wanted=$(cat "$root/constraints.txt" "$root/pyproject.toml" | sha256sum)
if [ "$(cat "$folder/built" 2>/dev/null)" != "$wanted" ]; then
    build </dev/null
    echo "$wanted" >"$folder/built"
fi
exec wine "$@"
