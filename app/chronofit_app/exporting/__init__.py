"""From the window to files and to the clipboard."""
