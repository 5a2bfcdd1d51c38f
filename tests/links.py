"""Another name for a file or a folder, on every system."""

import os
import shutil
from contextlib import suppress


def link(name, target):
    """A symbolic link. Windows allows those only to some users, and the rest get hard links."""
    with suppress(OSError):
        name.symlink_to(target, target_is_directory=target.is_dir())
    if name.is_symlink():
        return
    if target.is_dir():
        shutil.copytree(target, name, copy_function=os.link)
    else:
        name.hardlink_to(target)
