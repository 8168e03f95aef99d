"""Check that the locked dependencies install with no compiler: ``python tests/wheels.py``.

It needs ``uv`` on PATH, installs nothing, and answers on any one system for all the others.
"""

import os
import subprocess
import sys
from itertools import product
from pathlib import Path

ROOT = Path(__file__).parent.parent
OLDEST_MACOS = "14.0"
PYTHONS = ["3.11", "3.12", "3.13"]
PLATFORMS = [
    *("aarch64-apple-darwin", "x86_64-apple-darwin", "x86_64-pc-windows-msvc"),
    *("aarch64-manylinux_2_28", "x86_64-manylinux_2_28"),
]


def uv(arguments, given=None):
    environment = os.environ | {"MACOSX_DEPLOYMENT_TARGET": OLDEST_MACOS}
    options = {"cwd": ROOT, "env": environment, "input": given, "encoding": "utf-8"}
    return subprocess.run(["uv", *arguments.split()], stdout=subprocess.PIPE, **options)


def main():
    locked = uv("export --quiet --frozen --all-extras --no-emit-project --no-hashes")
    locked.check_returncode()
    dry_run = "pip install --quiet --dry-run --no-deps --reinstall --only-binary :all: -r -"
    failed = [
        f"Python {python} on {platform}"
        for platform, python in product(PLATFORMS, PYTHONS)
        if uv(
            f"{dry_run} --python-platform {platform} --python-version {python}", locked.stdout
        ).returncode
    ]
    if failed:
        sys.exit(f"A compiler is needed for {', '.join(failed)}.")
    print(f"All wheels exist for {len(PYTHONS)} Pythons on {len(PLATFORMS)} platforms.")


if __name__ == "__main__":
    main()
