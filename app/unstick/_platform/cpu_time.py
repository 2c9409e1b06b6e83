"""The CPU time of a process, with that of the children that it has waited for."""

import ctypes
import time
from contextlib import suppress
from functools import cache

import psutil

from unstick._platform.system import is_linux, is_macos

_RUSAGE_INFO_V1 = 1


class _Usage(ctypes.Structure):
    """`struct rusage_info_v1` of macOS's <sys/resource.h>."""

    _fields_ = (
        ("uuid", ctypes.c_uint8 * 16),
        ("own", ctypes.c_uint64 * 10),
        ("child_user_time", ctypes.c_uint64),
        ("child_system_time", ctypes.c_uint64),
        ("child_others", ctypes.c_uint64 * 4),
    )


def cpu_seconds(process: psutil.Process) -> float:
    times = process.cpu_times()
    if is_macos():  # psutil 7 gives 0 for the children there
        return times.user + times.system + _children_on_macos(process.pid)
    return times.user + times.system + times.children_user + times.children_system


def nanoseconds_run(pid: int) -> int | None:
    """Its own CPU time exactly, so unchanged only if no thread of it ran. None if not known."""
    if is_linux():
        with suppress(OSError):
            return time.clock_gettime_ns(~pid << 3 | 2)  # as `clock_getcpuclockid` makes the id
    return None


def _children_on_macos(pid: int) -> float:
    system, seconds_per_tick = _libsystem()
    usage = _Usage()
    if system.proc_pid_rusage(pid, _RUSAGE_INFO_V1, ctypes.byref(usage)):
        raise psutil.NoSuchProcess(pid)
    return int(usage.child_user_time + usage.child_system_time) * seconds_per_tick


@cache
def _libsystem() -> tuple[ctypes.CDLL, float]:
    """The library, and its tick in seconds: 1 ns on Intel, about 42 ns on Apple's chips."""
    system = ctypes.CDLL("/usr/lib/libSystem.B.dylib")
    timebase = (ctypes.c_uint32 * 2)()
    system.mach_timebase_info(timebase)
    return system, int(timebase[0]) / int(timebase[1]) / 1e9
