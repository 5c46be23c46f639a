"""Written by tfget. Loads a package's runtime libraries just before the package is imported.

The loader answers a later request for a library with the one of that name that it already has, so
no search path need be set. On Windows their folders are added too, since DLLs open others by name.
"""

import ctypes
import os
import sys

# In the order to load them, each absolute or relative to this folder.
LIBRARIES = [b""]
# A folder with the files that XLA needs of a CUDA toolkit, if there is one.
TOOLKIT = b""


def resolve(path):
    # type: (bytes) -> str
    here = os.path.dirname(os.path.abspath(__file__))
    return os.path.normpath(os.path.join(here, getattr(os, "fsdecode", str)(path)))


def add_dll_folder(folder):
    # type: (str) -> None
    """LoadLibrary looks in PATH. From Python 3.8 on, an import looks only in folders so added."""
    path = os.environ.get("PATH", "")
    if os.path.isdir(folder) and folder not in path.split(os.pathsep):
        os.environ["PATH"] = folder + os.pathsep + path
    if os.path.isdir(folder) and hasattr(os, "add_dll_directory"):
        os.add_dll_directory(folder)


def load():
    # type: () -> None
    for library in LIBRARIES if os.name == "nt" else []:
        add_dll_folder(os.path.dirname(resolve(library)))
    for library in LIBRARIES:
        try:
            ctypes.CDLL(resolve(library))
        except OSError as error:
            name = os.path.basename(resolve(library))
            sys.stderr.write("tfget: cannot load {}: {}\n".format(name, error))
    flags = os.environ.get("XLA_FLAGS", "")
    # XLA splits its flags at spaces.
    if TOOLKIT and "xla_gpu_cuda_data_dir" not in flags and len(resolve(TOOLKIT).split()) == 1:
        os.environ["XLA_FLAGS"] = (flags + " --xla_gpu_cuda_data_dir=" + resolve(TOOLKIT)).strip()


load()
