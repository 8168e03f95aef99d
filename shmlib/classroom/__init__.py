"""The classroom edition: student versions of the assignments, and a bridge for each student.

``course`` and ``marks`` need nbgrader, the ``classroom`` extra. A student needs neither.
"""

from shmlib.classroom.class_list import read_class_list
from shmlib.classroom.mystery import Damage, mystery_bridge

__all__ = ["Damage", "mystery_bridge", "read_class_list"]
