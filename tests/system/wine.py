"""tfget.exe under Wine, with conda-forge's Pythons for Windows and DLLs from MinGW."""

import os
import shutil
import subprocess
from pathlib import Path

from channels import from_conda_forge
from kit import ROOT, Tfget

PROGRAMS = Path(os.environ.get("TFGET_WINDOWS", ROOT / "build-quick-windows/bin"))
VERSION_RESOURCE = """
1 VERSIONINFO FILEVERSION {number} {{
  BLOCK "StringFileInfo" {{ BLOCK "040904b0" {{ VALUE "FileDescription", "{description}" }} }}
  BLOCK "VarFileInfo" {{ VALUE "Translation", 0x409, 1200 }}
}}
"""


def dos(path):
    return "Z:" + str(path).replace("/", "\\")


class Wine:
    """A new Windows 10, whose server lasts until `stop`."""

    def __init__(self, folder):
        self.folder = folder
        self.variables = {
            "WINEPREFIX": str(folder / "prefix"),
            "WINEDEBUG": "-all",
            # Nothing may ask to install .NET or a browser, or wait in a debugger.
            "WINEDLLOVERRIDES": "mscoree=;mshtml=;winedbg.exe=",
            "LC_ALL": "C.UTF-8",
        }
        (folder / "prefix").mkdir(parents=True)
        # Wine's own services would hold a pipe open.
        self.quietly("wineserver", "--persistent")
        self.quietly("wine", "winecfg", "-v", "win10")

    def quietly(self, *command):
        silent = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        subprocess.run(command, env={**os.environ, **self.variables}, check=True, **silent)

    def set_value(self, key, name, value, kind="REG_SZ"):
        which = ["/v", name] if name else ["/ve"]
        self.quietly("wine", "reg", "add", key, *which, "/t", kind, "/d", value, "/f")

    def delete_key(self, key):
        self.quietly("wine", "reg", "delete", key, "/f")

    def python(self, series):
        home = self.folder / f"python{series}"
        if not home.exists():
            windows = {"CONDA_SUBDIR": "win-64", "CONDA_OVERRIDE_WIN": "10"}
            from_conda_forge(home, f"python={series}", **windows)
            # Made on Linux, it has pip in a second `lib`, which would hide `Lib`.
            for stray in ("lib", "bin"):
                shutil.rmtree(home / stray, ignore_errors=True)
        return home / "python.exe"

    def stop(self):
        self.quietly("wineserver", "--kill")
        shutil.rmtree(self.folder, ignore_errors=True)


class WindowsTfget(Tfget):
    def __init__(self, folder, wine, online=False):
        super().__init__(folder, online)
        self.wine = wine
        self.patience = 900 if online else 150
        self.program = ["wine", PROGRAMS / "tfget.exe"]
        self.environ.update(wine.variables, TFGET_HOME=dos(folder / "home"), TFGET_CONDA="none")
        if not online:
            self.environ["PIP_CONFIG_FILE"] = "nul"

    def install(self, *arguments, series="3.6", target="env", **options):
        python = dos(self.wine.python(series))
        return self("install", *arguments, "--env", target, "--python", python, **options)

    @property
    def site(self):
        return self.folder / "env/Lib/site-packages"

    def launch(self, program, *arguments, **options):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        command = ["wine", dos(self.folder / program), *map(str, arguments)]
        return subprocess.Popen(
            command, cwd=self.folder, env=self.environ, text=True, **pipes, **options
        )

    def python(self, *arguments, env="env"):
        process = self.launch(f"{env}/Scripts/python.exe", "-B", *arguments)
        out, err = process.communicate(timeout=600)
        assert process.returncode == 0, out + err
        return out.strip()


def compile_for_windows(path, source, *flags, number=None, description=""):
    """A DLL, a module or a program, by its name. `number` is its file version, as "1,2,3,4"."""
    path.parent.mkdir(parents=True, exist_ok=True)
    resource = path.with_suffix(".o")
    if number:
        script = VERSION_RESOURCE.format(number=number, description=description)
        command = ["x86_64-w64-mingw32-windres", "-o", resource]
        subprocess.run(command, input=script, text=True, check=True)
    kind = [] if path.suffix == ".exe" else ["-shared"]
    command = ["x86_64-w64-mingw32-gcc-posix", *kind, "-s", "-xc", "-", "-xnone", *flags]
    command += [*([resource] if number else []), "-o", path]
    subprocess.run(command, input=source, text=True, check=True)
    return path
