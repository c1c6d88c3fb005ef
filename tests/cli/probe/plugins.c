// Opens libraries that each bring an OpenMP runtime, as Python does, and calls them in turn.
#include <dlfcn.h>
#include <stddef.h>

int main(int argc, char** argv) {
  for (int round = 0; round < 2; ++round) {
    for (int index = 1; index < argc; ++index) {
      void* library = dlopen(argv[index], RTLD_NOW | RTLD_LOCAL);
      if (library == NULL) return 1;
      ((void (*)(void))dlsym(library, "constructs"))();
    }
  }
}
