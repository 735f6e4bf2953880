# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

"""Call each of libc's ways to look up DIRECTORY/fw_ver. Print, as JSON, 0 or the errno of each."""

import ctypes
import errno
import json
import os
import sys

AT_FDCWD = -100
STAT_LAYOUT = 1
SIZE = 4096

libc = ctypes.CDLL(None, use_errno=True)
directory = os.fsencode(sys.argv[1])
path = directory + b"/fw_ver"
room = ctypes.create_string_buffer(SIZE)
results = {}


def call(name, *arguments, pointer=False, harmless=()):
    function = libc[name]
    function.restype = ctypes.c_void_p if pointer else ctypes.c_int
    ctypes.set_errno(0)
    value = function(*arguments)
    failed = value is None if pointer else value < 0
    results[name] = ctypes.get_errno() if failed and ctypes.get_errno() not in harmless else 0
    return value


def resolve(name, *arguments):
    resolved = call(name, path, *arguments, pointer=True)
    assert resolved is None or ctypes.string_at(resolved) == os.path.abspath(path)


for bits in ("", "64"):
    for name in (f"open{bits}", f"__open{bits}_2"):
        call(name, path, os.O_RDONLY)
    for name in (f"openat{bits}", f"__openat{bits}_2"):
        call(name, AT_FDCWD, path, os.O_RDONLY)
    stream = call(f"fopen{bits}", os.devnull.encode(), b"r", pointer=True)
    call(f"freopen{bits}", path, b"r", ctypes.c_void_p(stream), pointer=True)
    call(f"fopen{bits}", path, b"r", pointer=True)
    call(f"stat{bits}", path, room)
    call(f"lstat{bits}", path, room)
    call(f"fstatat{bits}", AT_FDCWD, path, room, 0)
    call(f"scandir{bits}", directory, room, None, None)
    results[f"glob{bits}"] = call(f"glob{bits}", directory + b"/fw_*", 0, None, room)
    # Only old programs, and the preload, still have these.
    for name, *arguments in ((f"__xstat{bits}", path, room), (f"__lxstat{bits}", path, room),
                             (f"__fxstatat{bits}", AT_FDCWD, path, room, 0)):
        if hasattr(libc, name):
            call(name, STAT_LAYOUT, *arguments)
        else:
            results[name] = results["stat"]

call("statx", AT_FDCWD, path, 0, 0, room)
for name in ("access", "eaccess", "euidaccess"):
    call(name, path, os.R_OK)
call("faccessat", AT_FDCWD, path, os.R_OK, 0)
call("opendir", directory, pointer=True)
call("readlink", path, room, SIZE, harmless=[errno.EINVAL])
call("readlinkat", AT_FDCWD, path, room, SIZE, harmless=[errno.EINVAL])
call("__readlink_chk", path, room, SIZE, SIZE, harmless=[errno.EINVAL])
for name in ("getxattr", "lgetxattr"):
    call(name, path, b"user.none", room, SIZE, harmless=[errno.ENODATA, errno.ENOTSUP])
for name in ("listxattr", "llistxattr"):
    call(name, path, room, SIZE, harmless=[errno.ENOTSUP])
resolve("realpath", None)
resolve("__realpath_chk", room, SIZE)
resolve("canonicalize_file_name")
call("chdir", directory)
print(json.dumps(results))
