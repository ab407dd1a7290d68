// A scenario is a test that needs a process to itself. CMake finds each by its SCENARIO line, and ctest runs it by
// name.
#pragma once
#include <matreduce.h>

#include <functional>
#include <sstream>
#include <string>

bool add_scenario(const char *name, void (*body)());
#define SCENARIO(name)                                                                                                 \
  static void name();                                                                                                  \
  static const bool name##_is_added = add_scenario(#name, name);                                                       \
  static void name()

template <typename... Parts> std::string words(const Parts &...parts) {
  std::ostringstream text;
  text.precision(9);
  (text << ... << parts);
  return text.str();
}

// Says what this thread is doing, should a check fail meanwhile.
struct Note {
  explicit Note(std::string text);
  Note(const Note &) = delete;
  ~Note();
  const std::string text;
  const Note *const outer;
};

// `{}` is the line where it stands or, as a default argument, the caller's line.
struct Place {
  Place(const char *in = __builtin_FILE(), int at = __builtin_LINE()) : file(in), line(at) {}
  const char *file;
  int line;
};

[[noreturn]] void fail(Place place, const std::string &problem);
[[noreturn]] void skip(const char *reason);

#define CHECK(...) ((__VA_ARGS__) ? void() : fail({}, "not so: " #__VA_ARGS__))
#define CHECK_THAT(left, relation, right)                                                                              \
  do {                                                                                                                 \
    const auto left_value = (left);                                                                                    \
    const auto right_value = (right);                                                                                  \
    if (!(left_value relation right_value))                                                                            \
      fail({}, words("not so: " #left " " #relation " " #right ", with ", left_value, " and ", right_value));          \
  } while (false)

void check_status(matreduce_status status, matreduce_status expected, Place place = {});
inline void check_ok(matreduce_status status, Place place = {}) { check_status(status, MATREDUCE_OK, place); }
// The last error's text must match the regular expression, in either case.
void check_message(const std::string &pattern, Place place = {});

// Forks, and fails unless the child gets through `body`.
void in_child_process(const std::function<void()> &body, Place place = {});
