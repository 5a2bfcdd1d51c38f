"""The point-and-click editor for a setting of type `Design`."""

from chronofit_app.design_editor.field import DesignEditor

__all__ = ["DesignEditor"]
