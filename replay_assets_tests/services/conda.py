"""Programs from conda-forge, installed once per user and without root."""

import asyncio
import hashlib
import os
import shutil
from pathlib import Path

import rattler
from filelock import FileLock


def conda_prefix(*specs):
    """Return a cached prefix that holds ``specs``, such as ``"postgresql=17"``; its programs are in ``bin/``."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "replay-assets" / "conda"
    cache.mkdir(parents=True, exist_ok=True)
    prefix = cache / hashlib.sha256(repr(sorted(specs)).encode()).hexdigest()[:12]
    # A prefix cannot be moved into place, since its files name it. A marker tells a whole one from an interrupted one.
    complete = prefix / ".complete"
    with FileLock(prefix.with_suffix(".lock")):
        if not complete.exists():
            shutil.rmtree(prefix, ignore_errors=True)
            asyncio.run(_install(specs, prefix, cache))
            complete.touch()
    return prefix


async def _install(specs, prefix, cache):
    records = await rattler.solve(
        ["conda-forge"],
        specs,
        gateway=rattler.Gateway(cache_dir=cache / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, prefix, cache_dir=cache / "packages", show_progress=False)
