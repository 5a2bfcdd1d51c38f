#!/bin/sh
# Puts Chronofit in this user's menu, and makes it open .chronofit files. --remove undoes that.
set -eu
here=$(dirname "$(readlink -f "$0")")
data=${XDG_DATA_HOME:-$HOME/.local/share}
entry=$data/applications/chronofit.desktop
kind=$data/mime/packages/chronofit.xml
icon=$data/icons/hicolor/scalable/apps/chronofit.svg
mkdir -p "${entry%/*}" "${kind%/*}" "${icon%/*}"

if [ "${1:-}" = --remove ]; then
  rm -f "$entry" "$kind" "$icon"
  outcome="Chronofit is no longer in the menu."
else
  cat "$here/chronofit.svg" >"$icon"
  # The Desktop Entry Specification escapes an argument, and then the whole value.
  program=$(printf %s "$here/chronofit" | sed 's/["`$\\]/\\&/g; s/\\/\\\\/g; s/%/%%/g')
  cat >"$entry" <<END
[Desktop Entry]
Type=Application
Name=Chronofit
Comment=Fit models to response times and choices
Exec=env "$program" %F
Icon=chronofit
Categories=Science;DataVisualization;
MimeType=application/x-chronofit;
StartupWMClass=Chronofit
END
  cat >"$kind" <<END
<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-chronofit">
    <comment>Chronofit project</comment>
    <icon name="chronofit"/>
    <glob pattern="*.chronofit"/>
  </mime-type>
</mime-info>
END
  outcome="Chronofit is in the menu, and opens .chronofit files."
fi

update-mime-database "$data/mime"
update-desktop-database "$data/applications"
echo "$outcome"
