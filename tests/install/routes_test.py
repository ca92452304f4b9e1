"""Each way of getting Roost into a CMake project ends in a service that is called by name."""

import os
import re
import shutil
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from stage import ROOT
from user_project import BOOST, BUILD, PROGRAMS, UserProject

FIND_PACKAGE = "find_package(roost CONFIG REQUIRED)"
# With no build type, this is the quickest way to compile Roost.
QUICKLY = ("-GNinja", "-DCMAKE_UNITY_BUILD=ON", "-DCMAKE_UNITY_BUILD_BATCH_SIZE=0",
           "-DCMAKE_DISABLE_PRECOMPILE_HEADERS=ON", f"-DBoost_DIR={BOOST}")


class Installed(UserProject):
    def install_and_move(self, build: Path) -> None:
        first = self.scratch / "first"
        self.prefix = self.scratch / "moved prefix"
        self.shell("cmake", "--install", build, "--prefix", first)
        first.rename(self.prefix)
        self.assertEqual(sorted(os.listdir(self.prefix / "bin")), sorted(PROGRAMS))
        for file in self.prefix.rglob("*.cmake"):
            for place in (ROOT, build, first):
                self.assertNotIn(str(place), file.read_text().replace(BOOST, ""), file)
        self.configure(f"-DCMAKE_PREFIX_PATH={self.prefix}")

    def headers(self) -> list[Path]:
        headers = sorted((self.prefix / "include").rglob("*.h"))
        self.assertIn(self.prefix / "include/roost/roost.h", headers)
        return headers


class MovedPrefix(Installed):
    def test_this_build(self) -> None:
        self.install_and_move(BUILD)
        self.assert_no_flag_leaks()
        self.build()
        self.assert_it_runs_with(self.prefix / "bin")

        everything = self.write("everything.cpp", "".join(f'#include "{header}"\n' for header in self.headers()))
        reached = self.shell(*self.compiler_of("server.cpp"), "-M", everything, self.project / "server.cpp")
        self.assertIn("boost/asio/awaitable.hpp", reached)
        self.assertEqual(re.findall(r"\S*/(?:zookeeper|nghttp2|beast|openssl|CLI|toml\+\+)[/.]\S*", reached), [])
        self.assert_imports_are_tracked()


class Headers(Installed):
    def test_each_compiles_alone_and_without_a_warning(self) -> None:
        self.install_and_move(BUILD)
        command = [word for word in self.compiler_of("server.cpp") if word != f"{self.prefix}/include"]
        command = [word for word, after in zip(command, [*command[1:], "-"]) if (word, after[0]) != ("-isystem", "-")]
        command += [f"-I{self.prefix}/include", "-Wall", "-Wextra", "-Werror", "-fsyntax-only"]
        with ThreadPoolExecutor(int(os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL", 1))) as pool:
            list(pool.map(lambda header: self.shell(*command, "-include", header, "-xc++", os.devnull), self.headers()))


class SharedLibraries(Installed):
    def test_they_work_once_their_build_has_gone(self) -> None:
        build = self.scratch / "roost-build"
        self.shell("cmake", "-S", ROOT, "-B", build, *QUICKLY, "-DCMAKE_BUILD_TYPE=None", "-DBUILD_SHARED_LIBS=ON",
                   "-DROOST_BUILD_EXAMPLES=OFF", "-DCMAKE_SHARED_LINKER_FLAGS=-Wl,--no-undefined")
        self.shell("cmake", "--build", build)
        self.install_and_move(build)
        shutil.rmtree(build)
        self.assertEqual(list(self.prefix.rglob("*.a")), [])
        self.configure("-DBUILD_SHARED_LIBS=ON")
        self.build()
        for program in (self.built / "orders-server", self.prefix / "bin/roost-monitor"):
            self.assertRegex(self.shell("ldd", program), f"libroost_core.so.* => {self.prefix}/")
        self.assert_it_runs_with(self.prefix / "bin")


class FromSource(UserProject):
    """Both routes have the source in one place, so that the second need not compile it again."""

    def make_repository(self) -> Path:
        """Of the files as they are, committed or not."""
        repository = self.scratch / "roost.git"
        shutil.copytree(ROOT, repository, ignore=shutil.ignore_patterns(".*", "build", "build-*"))
        self.shell("git", "init", "--initial-branch", "main", repository)
        self.shell("git", "-C", repository, "add", ".")
        self.shell("git", "-C", repository, "-c", "user.name=test", "-c", "user.email=", "commit", "--message", "Copy")
        return repository

    def assert_it_is_a_quiet_guest(self) -> None:
        self.assert_no_flag_leaks()
        self.assertEqual((self.built / "after").read_text(), (self.built / "before").read_text())
        self.assertNotRegex(self.build("help"), r"greeter|example-|echo-|-tests\b|\bpackage\b")
        self.shell("cmake", "--install", self.built, "--prefix", self.scratch / "nothing")
        self.assertFalse((self.scratch / "nothing").exists())

    def test_fetch_content_and_add_subdirectory(self) -> None:
        settings = " ".join(f"${{CMAKE_{name}}}" for name in (
            "BUILD_TYPE", "CXX_STANDARD", "CXX_EXTENSIONS", "CXX_FLAGS", "EXE_LINKER_FLAGS", "MODULE_PATH",
            "POSITION_INDEPENDENT_CODE", "RUNTIME_OUTPUT_DIRECTORY", "INSTALL_LIBDIR", "FIND_PACKAGE_TARGETS_GLOBAL"))
        record = f'file(WRITE "${{PROJECT_BINARY_DIR}}/WHEN" "{settings} ${{BUILD_SHARED_LIBS}} ${{BUILD_TESTING}}")'
        self.edit("CMakeLists.txt", FIND_PACKAGE, "\n".join([
            record.replace("WHEN", "before"), "include(fetch.cmake)", record.replace("WHEN", "after"),
            "set(CMAKE_UNITY_BUILD OFF)"]))
        programs = self.built / "_deps/roost-build/bin"
        self.configure(*QUICKLY, f"-DROOST_URL=file://{self.make_repository()}")
        self.build()
        self.assertEqual(os.listdir(programs), ["protoc-gen-roost"])
        self.assert_it_is_a_quiet_guest()
        self.build("roost-monitor", "roost-cli")
        self.assert_it_runs_with(programs)

        self.edit("CMakeLists.txt", "include(fetch.cmake)", "add_subdirectory(build/_deps/roost-src _deps/roost-build)")
        (self.built / "CMakeCache.txt").unlink()
        self.configure(*QUICKLY)
        self.build()
        self.assert_it_is_a_quiet_guest()
        self.assert_imports_are_tracked()
        self.assertRegex(self.build(), r"Building .*server\.cpp")
        monitor = next(process for process in self.processes if "roost-monitor" in str(process.args))
        self.assertEqual(monitor.stop(), 0)
        self.assert_the_service_works(self.monitor().address)


if __name__ == "__main__":
    unittest.main()
