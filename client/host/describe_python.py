"""Describes the interpreter that runs it, as one line of JSON. Runs on Python 2.7 and later.

It is started with -S, so that no code of the environment runs, and does for itself what little of
site.py's work it needs.
"""

import sys

# Nothing in the working folder may stand in for a standard module.
sys.path = [entry for entry in sys.path if entry]

# For Python 2, virtualenv 20 leaves even what `os` imports with the base, so only built-ins serve.
if sys.version_info[0] == 2:
    try:
        with open(sys.prefix + "/pyvenv.cfg") as configuration:
            for setting in configuration:
                if setting.startswith("base-prefix"):
                    real = vars(sys)["real_prefix"] = setting.split("=", 1)[1].strip()
                    sys.path = [entry.replace(sys.prefix, real, 1) for entry in sys.path]
    except IOError:
        pass

import os  # noqa: E402


def lines_of(*parts):
    # type: (str) -> list[str]
    path = os.path.join(*parts)
    if not os.path.isfile(path):
        return []
    with open(path, "rb") as file:
        return getattr(os, "fsdecode", str)(file.read()).splitlines()


def enter_environment():
    # type: () -> None
    scripts = os.path.dirname(os.path.abspath(sys.executable))
    root = os.path.dirname(scripts)
    settings = lines_of(scripts, "pyvenv.cfg") or lines_of(root, "pyvenv.cfg")
    # Before release 20, virtualenv leaves most of the library with the base.
    bases = lines_of(os.path.dirname(os.__file__), "orig-prefix.txt")
    if bases:
        base = vars(sys)["real_prefix"] = bases[0].strip()
        here = os.path.abspath(sys.prefix)
        sys.path += [os.path.abspath(entry).replace(here, base, 1) for entry in sys.path]
    if settings or bases:
        sys.prefix = sys.exec_prefix = root
    for line in settings:
        if line.split("=")[0].strip() == "home":
            vars(sys)["_home"] = line.split("=", 1)[1].strip()


enter_environment()

import glob  # noqa: E402
import json  # noqa: E402
import platform  # noqa: E402
import struct  # noqa: E402
import sysconfig  # noqa: E402


def abi():
    # type: () -> str
    digits = "{}{}".format(*sys.version_info[:2])
    if platform.python_implementation() != "CPython":
        return "_".join((sysconfig.get_config_var("SOABI") or "unknown").split("-")[:2])
    if sys.version_info[0] == 2:
        return "cp" + digits + ("mu" if sys.maxunicode > 0xFFFF else "m")
    # Windows has no abiflags.
    usual = "t" if sysconfig.get_config_var("Py_GIL_DISABLED") else ""
    flags = getattr(sys, "abiflags", "m" if sys.version_info[:2] < (3, 8) else usual)  # type: str
    return "cp" + digits + flags


def implementation_version():
    # type: () -> str
    if not hasattr(sys, "implementation"):
        return "0"
    info = sys.implementation.version
    suffix = "" if info.releaselevel == "final" else info.releaselevel[0] + str(info.serial)
    return "{}.{}.{}{}".format(info.major, info.minor, info.micro, suffix)


def bundled_wheels():
    # type: () -> list[str]
    """The pip and setuptools that a new environment would start with."""
    library = os.path.dirname(os.path.dirname(json.__file__))
    bundled = os.path.join(library, "ensurepip", "_bundled")
    for folder in (bundled, sysconfig.get_config_var("WHEEL_PKG_DIR")):
        if folder and glob.glob(os.path.join(folder, "pip-*.whl")):
            names = ["pip"] + (["setuptools"] if sys.version_info[:2] < (3, 12) else [])
            found = [sorted(glob.glob(os.path.join(folder, name + "-*.whl"))) for name in names]
            return [paths[-1] for paths in found if paths]
    return []


def system_sites(base, virtual):
    # type: (str, bool) -> list[str]
    """The site-packages of the installation at `base`, if this interpreter reads them."""
    library = os.path.dirname(os.__file__)
    is_old_virtualenv = os.path.isfile(os.path.join(library, "orig-prefix.txt"))
    if is_old_virtualenv:
        if os.path.isfile(os.path.join(library, "no-global-site-packages.txt")):
            return []
    elif virtual:
        for line in lines_of(sys.prefix, "pyvenv.cfg"):
            key, _, value = line.lower().partition("=")
            if key.strip() == "include-system-site-packages" and value.strip() != "true":
                return []
    if sys.version_info[0] > 2 and not is_old_virtualenv:
        import site  # With -S, importing it runs nothing, but only from Python 3 on.

        return site.getsitepackages([base])
    inner = "python{}.{}".format(*sys.version_info[:2])
    places = ["local/lib/{}/dist-packages", "lib/{}/dist-packages", "lib/{}/site-packages"]
    places.append("Lib/site-packages")
    return [os.path.join(base, place.format(inner)) for place in places]


def main():
    # type: () -> None
    base_prefix = getattr(sys, "real_prefix", getattr(sys, "base_prefix", sys.prefix))
    paths = sysconfig.get_paths()
    virtual = base_prefix != sys.prefix or os.path.isfile(os.path.join(sys.prefix, "pyvenv.cfg"))
    managed = os.path.isfile(os.path.join(paths["stdlib"], "EXTERNALLY-MANAGED"))
    if not virtual:
        paths["user"] = sysconfig.get_path("purelib", os.name + "_user")
    if hasattr(sys, "real_prefix"):
        program = "python.exe" if os.name == "nt" else "bin/python{}.{}".format(*sys.version_info)
        paths["base"] = os.path.join(base_prefix, program)
    description = {
        "executable": sys.executable,
        "version": "{}.{}.{}".format(*sys.version_info[:3]),
        "abi": abi(),
        "bits": struct.calcsize("P") * 8,
        "prefix": sys.prefix,
        "virtual": virtual,
        "externally_managed": managed and not virtual,
        "paths": paths,
        "bundled_wheels": bundled_wheels(),
        "system_sites": system_sites(base_prefix, virtual),
        "markers": {
            "implementation_name": getattr(getattr(sys, "implementation", None), "name", ""),
            "implementation_version": implementation_version(),
            "os_name": os.name,
            "platform_machine": platform.machine(),
            "platform_python_implementation": platform.python_implementation(),
            "platform_release": platform.release(),
            "platform_system": platform.system(),
            "platform_version": platform.version(),
            "python_full_version": platform.python_version().rstrip("+"),
            "python_version": "{}.{}".format(*sys.version_info[:2]),
            "sys_platform": sys.platform,
        },
    }
    print("\ntfget-python " + json.dumps(description))


main()
