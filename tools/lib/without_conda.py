"""without_conda.py FOLDER SPEC...: installs from conda-forge where there is no conda."""

import asyncio
import sys

import rattler


async def install(folder: str, specs: list[str]) -> None:
    here = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], specs, virtual_packages=here)
    await rattler.install(records, folder, show_progress=False)


if __name__ == "__main__":
    asyncio.run(install(sys.argv[1], sys.argv[2:]))
