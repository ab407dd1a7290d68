// What the tests of the C++ headers check with.
#pragma once
#include "../embedding/harness/scenario.h"

#include <matreduce.hpp>

#include <vector>

// Compiles only if the results have the expected type.
template <class T> void check_results(const std::vector<T> &found, const std::vector<T> &expected, Place place = {}) {
  if (found != expected)
    fail(place, words("the ", found.size(), " results are not the ", expected.size(), " expected ones"));
}

template <class Call> void check_throws(matreduce_status status, const char *cause, Call call, Place place = {}) {
  try {
    call();
  } catch (const matreduce::error &error) {
    check_status(error.status(), status, place);
    if (std::string(error.what()).find(cause) == std::string::npos)
      fail(place, words('"', error.what(), "\" does not say \"", cause, '"'));
    return;
  }
  fail(place, "nothing was thrown");
}

template <class Call> void check_refused(const char *cause, Call call, Place place = {}) {
  check_throws(MATREDUCE_ERROR_ARGUMENT, cause, call, place);
}
