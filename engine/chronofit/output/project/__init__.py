"""The `.chronofit` file. The manual's page on projects describes the format."""

from chronofit.output.project.contents import Project, ReadData, SavedJob
from chronofit.output.project.storage import SUFFIX, Mirror, is_project, read_project, write_project

__all__ = [
    "SUFFIX",
    "Mirror",
    "Project",
    "ReadData",
    "SavedJob",
    "is_project",
    "read_project",
    "write_project",
]
