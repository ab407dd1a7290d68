/* For the C programs that load the library as a plug-in. */
#pragma once
#include <dlfcn.h>
#include <matreduce.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECK(condition)                                                                                               \
  ((condition) ? (void)0 : (fprintf(stderr, "line %d: not so: %s\n", __LINE__, #condition), exit(1)))
#define LOOK_UP(library, name) ((__typeof__(name) *)dlsym(library, #name))
