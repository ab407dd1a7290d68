/* A C program that loads the library in what looks like a container that pays for one core.
 * Usage: loading_under_quota LIBRARY */
#define _GNU_SOURCE
#include "loading.h"

#include <dirent.h>
#include <fcntl.h>
#include <sched.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

static const char *const FILES[][2] = {
    {"/proc/self/cgroup", "1:cpu:/\n"},
    {"/proc/self/mountinfo", "30 20 0:26 / /proc rw - cgroup cgroup rw,cpu\n"},
    {"/cpu.cfs_quota_us", "100000\n"},
    {"/cpu.cfs_period_us", "100000\n"},
};

/* Nothing here makes a file, so no mode is passed on. */
int open64(const char *path, int flags, ...) {
  for (size_t i = 0; i < sizeof FILES / sizeof *FILES; i++) {
    if (strstr(path, FILES[i][0])) {
      const int file = memfd_create("cgroup", 0);
      CHECK(pwrite(file, FILES[i][1], strlen(FILES[i][1]), 0) > 0);
      return file;
    }
  }
  return (int)syscall(SYS_openat, AT_FDCWD, path, flags);
}

static int threads(void) {
  DIR *tasks = opendir("/proc/self/task");
  int count = 0;
  for (struct dirent *task; (task = readdir(tasks));)
    count += task->d_name[0] != '.';
  closedir(tasks);
  return count;
}

int main(int argc, char **argv) {
  cpu_set_t cores;
  CHECK(argc == 2 && sched_getaffinity(0, sizeof cores, &cores) == 0);
  if (CPU_COUNT(&cores) < 2) {
    puts("skipped: this needs two cores");
    return 77;
  }
  void *library = dlopen(argv[1], RTLD_NOW);
  CHECK(library);
  __typeof__(matreduce_global) *global = LOOK_UP(library, matreduce_global);
  static float matrix[2000][2000], max;
  const matreduce_input input = {.data = matrix, .dtype = MATREDUCE_F32, .rows = 2000, .cols = 2000};
  const matreduce_output output = {.values = &max, .dtype = MATREDUCE_F32, .len = 1};

  CHECK(global(MATREDUCE_MAX, &input, &output, NULL) == MATREDUCE_OK && threads() == 1);
  CHECK(global(MATREDUCE_MAX, &input, &output, &(matreduce_options){.threads = 2}) == MATREDUCE_OK && threads() == 2);
  return 0;
}
