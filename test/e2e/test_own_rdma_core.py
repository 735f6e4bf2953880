# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

"""Programs that bring their own rdma-core, and the ways in which they load it.

The libraries here are stand-ins for a release that lbverbs has never seen. test/conda tries a real
one.
"""

import os
import pathlib
import re
import struct
import subprocess

import pytest

from harness import PYTHON

CHECKED = "checked on lbv0\n"
LIBDIR = pathlib.Path(subprocess.check_output(["pkg-config", "--variable=libdir", "libibverbs"],
                                              text=True).strip())

#: As libmlx5 does, it needs its own release's private node, and all of it at load time.
PROVIDER = """
int verbs_register_driver_999(void), ibv_later_verb(void), rdma_later_call(void);
__attribute__((constructor)) static void start(void)
{
    if (verbs_register_driver_999() != 999 || ibv_later_verb() != 999 || rdma_later_call() != 999)
        __builtin_trap();
}
"""

#: Hides the system's rdma-core from a command.
WITHOUT_RDMA_CORE = ["unshare", "--map-root-user", "--mount", "sh", "-ec", f"""
    mkdir -p all some
    mount --rbind {LIBDIR} all
    mount -t tmpfs none some
    ln -s "$PWD"/all/* some
    rm some/libibverbs* some/librdmacm*
    mount --bind some {LIBDIR}
    exec "$@" """, "sh"]


def cc(box, output, *arguments):
    box.run(["cc", "-D_GNU_SOURCE", "-o", box.dir / output, *arguments])
    return box.dir / output


def source(box, name):
    return box.tree.root / "test/stack" / name


def stand_in(box, name, later_nodes):
    """Build rdma-core's library with more nodes. Only the functions in those may be called."""
    listing = subprocess.check_output(["nm", "-D", "--defined-only", LIBDIR / f"lib{name}.so.1"],
                                      text=True)
    nodes = {node: [function] for node, function in later_nodes.items()}
    code = [f"int {function}(void) {{ return 999; }}" for function in later_nodes.values()]
    for function, node in re.findall(r" (\w+)@@(\w+\.\d+)", listing):
        nodes.setdefault(node, []).append(function)
        code.append(f"void {function}(void) {{ __builtin_trap(); }}")
    script = "".join(f"{node} {{ {'; '.join(names)}; }};" for node, names in nodes.items())
    cc(box, f"later/lib{name}.so.1", "-shared", "-fPIC", box.write("code.c", "\n".join(code)),
       f"-Wl,-soname,lib{name}.so.1,--version-script={box.write('script', script)}")


@pytest.fixture(scope="module")
def later(module_box):
    """A directory with a later rdma-core, and a provider for it."""
    module_box.run(["mkdir", "later"])
    stand_in(module_box, "ibverbs", {"IBVERBS_1.99": "ibv_later_verb",
                                     "IBVERBS_PRIVATE_999": "verbs_register_driver_999"})
    stand_in(module_box, "rdmacm", {"RDMACM_1.99": "rdma_later_call"})
    cc(module_box, "later/libprovider.so", "-shared", "-fPIC", module_box.write("code.c", PROVIDER),
       "-Llater", "-l:libibverbs.so.1", "-l:librdmacm.so.1", "-Wl,-z,now,-rpath,$ORIGIN")
    return module_box.dir / "later"


def loopback_on(later, box, output, *options):
    return cc(box, output, source(box, "loopback.c"), f"-L{later}", "-Wl,--no-as-needed",
              "-lprovider", "-l:libibverbs.so.1", *options)


def check_served(device, command, **run_args):
    with device.counting() as counters:
        result = device.run(command, **run_args)
    assert (result.stdout, result.stderr, counters["messages"]) == (CHECKED, "", 4)


@pytest.mark.parametrize("tags", ["--disable-new-dtags", "--enable-new-dtags"],
                         ids=["RPATH", "RUNPATH"])
def test_a_later_release_in_the_programs_search_path(device, later, tags):
    check_served(device, [loopback_on(later, device.box, "program", f"-Wl,{tags},-rpath,{later}")])


def test_a_later_release_in_ld_library_path(device, later):
    program = loopback_on(later, device.box, "program")
    check_served(device, [program], env={"LD_LIBRARY_PATH": later})
    check_served(device, ["env", f"LD_LIBRARY_PATH={later}", program])


@pytest.mark.parametrize("own", [False, True], ids=["system", "own"])
def test_dlopen_by_path(device, tree, later, own):
    check_served(device, [tree.build / "test/stack/loopback-dlopen"],
                 env={"LOOPBACK_LIBRARY": (later if own else LIBDIR) / "libibverbs.so.1"})


def test_a_handle_gives_our_functions_and_the_librarys_others(device, later):
    device.run([PYTHON, "-c", """if True:
        import ctypes, _ctypes, sys
        from ctypes import c_char_p, c_void_p
        ours = ctypes.CDLL(None)
        ours.dlvsym.restype, ours.dlvsym.argtypes = c_void_p, [c_void_p, c_char_p, c_char_p]
        def address(library, name):
            return ctypes.cast(library[name], c_void_p).value
        for again in range(2):
            verbs = ctypes.CDLL(sys.argv[1] + "/libibverbs.so.1")
            cm = ctypes.CDLL(sys.argv[1] + "/librdmacm.so.1")
            for library, name, node in ((verbs, "ibv_open_device", "IBVERBS_1.1"),
                                        (verbs, "ibv_reg_mr_ex", "IBVERBS_1.15"),
                                        (verbs, "ibv_query_gid_type", "IBVERBS_PRIVATE_999"),
                                        (cm, "rdma_connect", "RDMACM_1.0"),
                                        (cm, "repoll_wait", "RDMACM_1.5")):
                versioned = ours.dlvsym(library._handle, name.encode(), node.encode())
                assert address(library, name) == versioned == address(ours, name), name
            assert verbs.ibv_later_verb() == cm.rdma_later_call() == 999
            assert not hasattr(verbs, "rdma_connect")
            assert not ours.dlvsym(verbs._handle, b"ibv_open_device", b"IBVERBS_1.98")
            assert cm.rdma_create_event_channel() != 0
            _ctypes.dlclose(verbs._handle)
            _ctypes.dlclose(cm._handle)""", later])


@pytest.mark.parametrize("host_options", [[], ["-Wl,--enable-new-dtags,-rpath,$ORIGIN"]],
                         ids=["plain-host", "host-with-RUNPATH"])
def test_plugins_with_deep_binding(device, later, host_options):
    box = device.box
    host = cc(box, "host", source(box, "plugin_host.c"), *host_options)
    for binding in ("now", "lazy"):
        plugin = loopback_on(later, box, "plugin.so", "-shared", "-fPIC",
                             f"-Wl,-z,relro,-z,{binding},-rpath,{later}")
        check_served(device, [host, binding, plugin.name if host_options else plugin, "main"])
    cc(box, "libloads.so", "-shared", "-fPIC", "-DLOAD_AT_RUN_TIME", source(box, "loopback.c"))
    plugin = cc(box, "plugin.so", "-shared", "-Wl,--no-as-needed", box.dir / "libloads.so")
    check_served(device, [host, "now", plugin, "main"])


def test_a_plugin_with_deep_binding_that_registers_itself(device):
    box = device.box
    register = box.write("code.c", """#include <stdlib.h>
        int loopback(int, char **);
        static void run(void) { loopback(1, NULL); }
        __attribute__((constructor)) static void start(void) { atexit(run); }""")
    plugin = cc(box, "plugin.so", "-shared", "-fPIC", "-Dmain=loopback", register,
                source(box, "loopback.c"), "-libverbs")
    check_served(device, [cc(box, "host", source(box, "plugin_host.c")), "now", plugin])


def test_the_loader_still_knows_its_caller(device):
    box = device.box
    code = box.write("code.c", "int twice() { return 2; } int ibv_fork_init() { return 7; }")
    for name in ("libneeded.so", "libopened.so"):
        cc(box, name, "-shared", "-fPIC", code,
           f"-Wl,--version-script={box.write('script', 'NEEDED { *; };')}")
    caller = cc(box, "caller.so", "-shared", "-fPIC", source(box, "caller.c"), "-L.",
                "-Wl,--no-as-needed,--enable-new-dtags,-rpath,$ORIGIN", "-lneeded")
    command = [PYTHON, "-c", f"import ctypes; ctypes.CDLL('{caller}').ask_the_loader()"]
    box.run(command)
    device.run(command)


def test_a_system_without_rdma_core(device, tree, later):
    device.box.run([*WITHOUT_RDMA_CORE, "ibv_devices"], status=127)
    assert device.run([*WITHOUT_RDMA_CORE, "echo", "ran"]).stdout == "ran\n"
    check_served(device, [*WITHOUT_RDMA_CORE, tree.build / "test/stack/loopback-dlopen"])
    program = loopback_on(later, device.box, "program", f"-Wl,-rpath,{later}")
    check_served(device, [*WITHOUT_RDMA_CORE, program])


@pytest.mark.parametrize("compiler, sanitizer", [("gcc", "address"), ("gcc", "thread"),
                                                 ("clang", "thread"), ("clang", "memory")])
def test_sanitizers_may_look_symbols_up_while_they_start(device, later, compiler, sanitizer):
    code = device.box.write("code.c", """#include <dlfcn.h>
        int main(int argc, char **argv) {
            return ((int (*)(void))dlsym(dlopen(argv[1], RTLD_NOW), "ibv_fork_init"))();
        }""")
    device.box.run([compiler, f"-fsanitize={sanitizer}", "-o", "program", code])
    # These sanitizers do not start with every kernel's address randomisation.
    assert device.run(["setarch", "-R", "./program", later / "libibverbs.so.1"]).stderr == ""


def test_other_programs_load_no_rdma_core(device):
    maps = device.run(["cat", "/proc/self/maps"]).stdout
    assert "liblbverbs-preload" in maps and not re.search("libibverbs|librdmacm|libnl", maps)


@pytest.mark.parametrize("call", [
    "os.execve(path, [path], os.environ)", "os.execv(path, [path])",
    "os.waitpid(os.posix_spawn(path, [path], os.environ), 0)",
    "os.waitpid(os.posix_spawnp(path, [path], os.environ), 0)"])
def test_a_script_that_replaces_ld_preload(device, tree, call):
    script = f"import os, sys; path = sys.argv[1]; os.environ['LD_PRELOAD'] = 'libm.so.6'; {call}"
    check_served(device, [PYTHON, "-c", script, tree.build / "test/stack/loopback"])


def test_only_dropping_both_variables_leaves_lbverbs(device, tree):
    preload = tree.build / "lib/preload/liblbverbs-preload.so"
    for change, left in ((["LD_PRELOAD=libm.so.6"], f"libm.so.6:{preload}\n"),
                         (["-u", "LD_PRELOAD"], f"{preload}\n"),
                         (["-u", "LD_PRELOAD", f"LD_LIBRARY_PATH={preload.parent}2"], "")):
        assert device.run(["env", *change, "printenv", "LD_PRELOAD"], status=None).stdout == left


def test_ld_library_path_alone_serves_the_systems_programs(device, tree):
    directories = f"{tree.build}/lib/ibverbs:{tree.build}/lib/rdmacm"
    result = device.box.run(["sh", "-ec", "ibv_devinfo -v; ldd -r /usr/bin/ib_write_bw"],
                            env={**device.env, "LD_LIBRARY_PATH": directories})
    assert "RoCE v2" in result.stdout
    assert not re.search("not found|undefined", result.stdout + result.stderr)


def warnings(result):
    return [line for line in result.stderr.splitlines() if line.startswith("lbverbs-run:")]


@pytest.mark.parametrize("linking", [["-static"], ["-static-pie"], []],
                         ids=["static", "static-pie", "dynamic"])
def test_a_program_with_libibverbs_a_gets_a_warning(device, linking):
    code = device.box.write("code.c", """#include <infiniband/verbs.h>
        int main(void) { ibv_get_device_list(NULL); return 3; }""")
    program = cc(device.box, "program", "-s", *linking, code, "-l:libibverbs.a", "-lnl-route-3",
                 "-lnl-3")
    for command in ([program], ["program"], ["timeout", 60, program, program]):
        (line,) = warnings(device.run(command, status=3, env={"PATH": "/none::/usr/bin"}))
        assert "program will not find lbv0" in line and "libibverbs.so" in line


def test_other_programs_get_no_warning(device, tree):
    box = device.box
    static = cc(box, "static", "-static", box.write("code.c", "int main(void) { return 0; }"))
    for command in ([static], [tree.run, "true"], [tree.build / "test/stack/loopback-dlopen"]):
        assert device.run(command).stderr == ""
    header = static.read_bytes()[:64]
    far_segments = header[:32] + struct.pack("Q", 2**64 - 8) + header[40:]
    for image in (b"", header[:20], header, far_segments):
        box.write("damaged", image).chmod(0o755)
        assert device.run(["true", "./damaged"]).stderr == ""


def test_a_set_user_id_program_gets_a_warning(device):
    assert os.stat("/usr/bin/mount").st_mode & 0o4000
    # Where the tests themselves may gain nothing, the bit has no effect.
    applies = ("NoNewPrivs:\t0" in pathlib.Path("/proc/self/status").read_text()
               and not os.statvfs("/usr/bin/mount").f_flag & os.ST_NOSUID)
    lines = warnings(device.run(["mount", "--version"]))
    assert ["set-user-ID" in line for line in lines] == [True] * applies
    command = ["setpriv", "--no-new-privs", device.box.tree.run, "mount", "--version"]
    assert device.box.run(command, env=device.env).stderr == ""
