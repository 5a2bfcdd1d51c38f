; Inno Setup 6.3 or newer wraps the folder that chronofit.spec builds. Untested.
#define Built "..\dist\chronofit"
#define Window "{app}\chronofit-window.exe"

[Setup]
AppName=Chronofit
AppVersion={#Version}
DefaultDirName={autopf}\Chronofit
PrivilegesRequired=lowest
ArchitecturesAllowed=x64compatible
ArchitecturesInstallIn64BitMode=x64compatible
ChangesAssociations=yes
DisableProgramGroupPage=yes
UninstallDisplayIcon={#Window}
OutputDir=..\dist
OutputBaseFilename=chronofit-{#Version}-setup

[InstallDelete]
Type: filesandordirs; Name: "{app}\_internal"

[Files]
Source: "{#Built}\*"; DestDir: "{app}"; Flags: recursesubdirs ignoreversion

[Icons]
Name: "{autoprograms}\Chronofit"; Filename: "{#Window}"

[Registry]
Root: HKA; Subkey: "Software\Classes\.chronofit"; ValueType: string; ValueData: "Chronofit.Project"; Flags: uninsdeletekey
Root: HKA; Subkey: "Software\Classes\Chronofit.Project"; ValueType: string; ValueData: "Chronofit project"; Flags: uninsdeletekey
Root: HKA; Subkey: "Software\Classes\Chronofit.Project\DefaultIcon"; ValueType: string; ValueData: "{#Window},0"
Root: HKA; Subkey: "Software\Classes\Chronofit.Project\shell\open\command"; ValueType: string; ValueData: """{#Window}"" ""%1"""
