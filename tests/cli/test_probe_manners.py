"""The probe leaves a program's names, signals and children as they are."""

import pytest

import harness
from harness import table
from test_probe import SOURCES, analysed, probe_file, record

WORDS = ("accept access connect flock lstat poll recv rename select send signal sigset sleep splice stat "
         "system unlink wait").split()


def compiled(here, name, text, *flags):
    (here / f"{name}.c").write_text(text)
    harness.run(["gcc", "-w", "-pthread", f"-I{SOURCES}", f"{name}.c", "-o", name, *flags], cwd=here)
    return here / name


def library(here, text):
    return compiled(here, "own.so", text, "-shared", "-fPIC", "-fno-builtin")


@pytest.mark.parametrize("definition, use", [
    ("double {};", "({} += 0.5)"), ("double {}(double x) {{ return x / 2; }}", "{}(1)")])
def test_a_library_keeps_its_namesakes_of_libc(home, here, definition, use):
    own = library(here, "".join(map(definition.format, WORDS))
                  + f"int twice_the_sum(void) {{ return 2 * ({' + '.join(map(use.format, WORDS))}); }}")
    main = "int twice_the_sum(void); int main(void) { return twice_the_sum(); }"
    program = compiled(here, "main", main, own)
    record(home, here, "--", program, status=len(WORDS))


def test_no_timer_signal_reaches_the_program(home, here):
    record(home, here, "--", compiled(here, "main", r"""#include "burn.h"
        #include <signal.h>
        #include <sys/syscall.h>
        #include <unistd.h>
        extern sighandler_t bsd_signal(int, sighandler_t);
        static volatile int seen;
        static void count(int number) { ++seen; }
        int main(void) {
          sighandler_t (*setters[])(int, sighandler_t) = {sigset, sysv_signal, bsd_signal};
          for (int index = 0; index < 3; ++index) {
            CHECK(setters[index](SIGURG, count) == SIG_DFL);
            BURN(0.03);
            CHECK(seen == index && raise(SIGURG) == 0 && seen == index + 1);
            signal(SIGURG, SIG_DFL);
          }
          CHECK(sigset(SIGURG, SIG_HOLD) == SIG_DFL && sigset(SIGURG, SIG_DFL) == SIG_HOLD);
          for (int is_bare = 0; is_bare < 2; ++is_bare) {
            sigset_t all, swapped;
            sigfillset(&all), sigfillset(&swapped);
            is_bare ? syscall(SYS_rt_sigprocmask, SIG_BLOCK, &swapped, &swapped, 8)
                    : sigprocmask(SIG_BLOCK, &swapped, &swapped);
            BURN(0.03);
            CHECK(sigtimedwait(&all, NULL, &(struct timespec){0}) == -1);
            sigprocmask(SIG_SETMASK, &swapped, NULL);
          }
        }"""))


@pytest.mark.parametrize("fork", ["fork()", "_Fork()", "syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0)"])
def test_a_child_does_not_write_to_its_parents_channel(home, here, fork):
    own = library(here, """#include <pthread.h>
        void make_lock(void) { pthread_mutex_t lock; pthread_mutex_init(&lock, 0); }
        __attribute__((constructor)) static void start(void) { pthread_atfork(0, 0, make_lock); }""")
    record(home, here, "--", compiled(here, "main", """#include "burn.h"
        #include <sys/syscall.h>
        #include <sys/wait.h>
        #include <unistd.h>
        void make_lock(void);
        int main(void) {
          const int child = FORK;
          make_lock();
          int status = 0;
          if (child) wait(&status);
          return status != 0;
        }""", f"-DFORK={fork}", own))
    counts = {}
    for call in probe_file(here)["calls"]:
        if call["function"] == "pthread_mutex_init":
            counts[call["pid"]] = counts.get(call["pid"], 0) + call["durations"]["count"]
    assert list(counts.values()) == [1] * (2 if fork == "fork()" else 1)


def test_threads_are_seen_after_the_main_thread_has_ended(home, here):
    library(here, '#include "burn.h"\nvoid loaded_late(void) { BURN(0.1); }')
    record(home, here, "--", compiled(here, "main", r"""#include "burn.h"
        #include <dlfcn.h>
        #include <pthread.h>
        #include <unistd.h>
        static void* outlive(void* main_thread) {
          pthread_join((pthread_t)main_thread, NULL), usleep(20000);
          ((void (*)(void))dlsym(dlopen("./own.so", RTLD_NOW), "loaded_late"))();
          FILE* file = fopen("late", "w");
          fputs("1234567", file), fclose(file);
          return NULL;
        }
        int main(void) {
          pthread_t thread;
          pthread_create(&thread, NULL, outlive, (void*)pthread_self());
          pthread_exit(NULL);
        }""", "-ldl"))
    store = analysed(here)
    assert {row["path"]: row["write_bytes"] for row in table(store, "files")}[str(here / "late")] == 7
    assert "loaded_late" in {row["function"] for row in table(store, "functions") if row["samples"] > 0}
