"""Waits for pytest or unittest to be imported, and otherwise leaves Python as it found it."""

import os
import sys

import proofrun_probe

_here = os.path.dirname(os.path.abspath(__file__))
sys.path[:] = [entry for entry in sys.path if entry != _here]
if proofrun_probe.WORK:
    proofrun_probe.watch_imports()

# This module hides any other of its name, such as Debian's or the project's own.
_this = sys.modules.pop("sitecustomize")
try:
    __import__("sitecustomize")
except ImportError as error:
    if error.name != "sitecustomize":
        raise
finally:
    sys.modules.setdefault("sitecustomize", _this)
