"""``python -m shmlib`` is the ``shmlib`` command."""

from shmlib.cli import main

raise SystemExit(main())
