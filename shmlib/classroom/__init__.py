"""The classroom edition: student versions of the assignments, and a bridge for each student.

Setting and marking a course need nbgrader, the ``classroom`` extra. The names here do not.
"""

from shmlib.classroom.class_list import read_class_list
from shmlib.classroom.mystery import Damage, mystery_bridge
from shmlib.classroom.sources import student_version

__all__ = ["Damage", "mystery_bridge", "read_class_list", "student_version"]
