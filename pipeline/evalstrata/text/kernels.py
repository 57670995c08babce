"""How the compiled loops are declared.

They allocate nothing, so `_nrt=False` can drop the reference counting that would otherwise take
most of their time. numba's cache watches only a kernel's own file: a kernel must call, and take
its constants from, nothing outside it.
"""

from typing import Any

from numba import njit

Array = Any
kernel = njit(cache=True, nogil=True, _nrt=False, no_cfunc_wrapper=True)
# Called only from kernels. Without an entry point for Python it compiles sooner.
helper = njit(_nrt=False, no_cpython_wrapper=True, no_cfunc_wrapper=True)
