"""Records: tables of natural frequencies in time, and reading them from users' files.

A record is a frame indexed by ``time``, with ``f1``, ``f2``, ... in Hz and optionally
``temperature`` in °C and ``humidity`` in percent.
"""

from shmlib.records.columns import modes
from shmlib.records.reader import EXAMPLE, read_record
from shmlib.records.tables import read_table

__all__ = ["EXAMPLE", "modes", "read_record", "read_table"]
