/* A C program that links neither the library nor a driver, and loads them as plug-ins.
 * Usage: loading LIBRARY [DRIVER] */
#include "loading.h"

#include <unistd.h>

int cuInit(unsigned flags);
int cuCtxCreate_v2(void **context, unsigned flags, int device);
int cuMemAlloc_v2(float **pointer, size_t bytes);
int cuMemcpy(void *to, const void *from, size_t bytes);

enum { ROWS = 700, COLS = 1500 }; /* enough for the library to use its threads */
static float matrix[ROWS][COLS];

static float max_of(void *library, const float *data, size_t rows) {
  float max = 0;
  CHECK(LOOK_UP(library, matreduce_global_max)(data, rows, COLS, &max) == MATREDUCE_OK);
  return max;
}

/* The pauses grow past the time after which idle threads wake up to end, in code that must still be there. */
static void check_reloading(const char *path) {
  for (useconds_t pause = 1; pause < 3000000; pause *= 8) {
    void *library = dlopen(path, RTLD_NOW);
    CHECK(library && max_of(library, matrix[0], ROWS) == 9);
    CHECK(dlclose(library) == 0);
    usleep(pause);
  }
}

static void check_late_driver(const char *path, const char *driver_path) {
  void *library = dlopen(path, RTLD_NOW), *context;
  CHECK(library && max_of(library, matrix[0], ROWS) == 9);
  CHECK(!dlopen(driver_path, RTLD_NOW | RTLD_NOLOAD));

  void *driver = dlopen(driver_path, RTLD_NOW);
  float *on_device;
  CHECK(driver && LOOK_UP(driver, cuInit)(0) == 0 && LOOK_UP(driver, cuCtxCreate_v2)(&context, 0, 0) == 0);
  CHECK(LOOK_UP(driver, cuMemAlloc_v2)(&on_device, sizeof matrix[0]) == 0);
  CHECK(LOOK_UP(driver, cuMemcpy)(on_device, matrix[0], sizeof matrix[0]) == 0);
  CHECK(max_of(library, on_device, 1) == 5);

  CHECK(dlclose(library) == 0 && (library = dlopen(path, RTLD_NOW)));
  CHECK(max_of(library, on_device, 1) == 5);
}

int main(int argc, char **argv) {
  matrix[0][3] = 5;
  matrix[ROWS - 1][7] = 9;
  if (argc == 2)
    check_reloading(argv[1]);
  else
    check_late_driver(argv[1], argv[2]);
  return 0;
}
