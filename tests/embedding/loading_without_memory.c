/* A C program that loads the library with dlopen, and makes a call fail while malloc fails. glibc allocates such a
 * library's thread-local storage on first use, and ends the process if it cannot.
 * Usage: loading_without_memory LIBRARY */
#include "loading.h"

#include <stdbool.h>
#include <string.h>

void *__libc_malloc(size_t bytes);

static volatile bool has_memory = true;

void *malloc(size_t bytes) { return has_memory ? __libc_malloc(bytes) : NULL; }

int main(int argc, char **argv) {
  CHECK(argc == 2);
  void *library = dlopen(argv[1], RTLD_NOW);
  CHECK(library);
  __typeof__(matreduce_global_max) *global_max = LOOK_UP(library, matreduce_global_max);
  __typeof__(matreduce_last_error) *last_error = LOOK_UP(library, matreduce_last_error);
  float max;

  has_memory = false;
  CHECK(strcmp(last_error(), "") == 0);
  CHECK(global_max(NULL, 1, 1, &max) == MATREDUCE_ERROR_ARGUMENT && strstr(last_error(), "out of memory"));
  has_memory = true;
  CHECK(strstr(last_error(), "out of memory"));
  CHECK(global_max(NULL, 1, 1, &max) == MATREDUCE_ERROR_ARGUMENT && strstr(last_error(), "input.data"));
  return 0;
}
