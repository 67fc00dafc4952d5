// Runs the units that were linked in, and then those in the shared libraries that are named as arguments.
#include <dlfcn.h>

#include <cstdio>

extern "C" [[gnu::weak]] void first_unit();
extern "C" [[gnu::weak]] void second_unit();

int main(int count, char** libraries) {
  if (first_unit != nullptr) first_unit();
  if (second_unit != nullptr) second_unit();
  for (int i = 1; i < count; ++i) {
    void* library = dlopen(libraries[i], RTLD_NOW | RTLD_GLOBAL);
    void* unit = library != nullptr ? dlsym(library, "first_unit") : nullptr;
    if (unit == nullptr) return std::puts(dlerror()), 1;
    reinterpret_cast<void (*)()>(unit)();
  }
}
