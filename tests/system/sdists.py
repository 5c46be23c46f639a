"""Source archives that build without fetching anything that they do not name."""

import tarfile

from kit import make_wheel


def add_sdist(
    index, name, tag="py3-none-any", requires=(), files=None, build_requires=(), pkg_info=()
):
    """Its build gives other bytes each time, as real ones do. It imports `build_requires`."""
    source = index.folder.parent / f"{name}-1.0"
    wheel = make_wheel(source, name, files=files, tag=tag, requires=requires)
    (source / "pyproject.toml").write_text(
        f"[build-system]\nrequires = {list(build_requires)}\n"
        'build-backend = "backend"\nbackend-path = ["."]\n'
    )
    (source / "backend.py").write_text(
        f"import {', '.join(['os', 'shutil', 'zipfile', *build_requires])}\n"
        "def build_wheel(folder, *more, **options):\n"
        f"    shutil.copy({wheel.name!r}, folder)\n"
        f"    with zipfile.ZipFile(os.path.join(folder, {wheel.name!r}), 'a') as wheel:\n"
        f"        wheel.writestr('{name}/salt', os.urandom(8))\n    return {wheel.name!r}\n"
    )
    if pkg_info:
        (source / "PKG-INFO").write_text("\n".join([*pkg_info, f"Name: {name}", "Version: 1.0\n"]))
    index.folder.mkdir(exist_ok=True)
    with tarfile.open(index.folder / f"{name}-1.0.tar.gz", "w:gz") as archive:
        archive.add(source, source.name)
    index.list(name, index.folder / f"{name}-1.0.tar.gz")
