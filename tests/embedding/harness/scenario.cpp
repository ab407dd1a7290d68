#include "scenario.h"

#include <csignal>
#include <cstdio>
#include <cstring>
#include <map>
#include <regex.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static std::map<std::string, void (*)()> &scenarios() {
  static std::map<std::string, void (*)()> by_name;
  return by_name;
}

bool add_scenario(const char *name, void (*body)()) { return scenarios().emplace(name, body).second; }

static thread_local const Note *innermost_note;
Note::Note(std::string text) : text(std::move(text)), outer(innermost_note) { innermost_note = this; }
Note::~Note() { innermost_note = outer; }

static void print_notes() {
  for (const Note *note = innermost_note; note; note = note->outer)
    dprintf(STDERR_FILENO, "  in: %s\n", note->text.c_str());
}

void fail(Place place, const std::string &problem) {
  dprintf(STDERR_FILENO, "%s:%d: %s\n  last error: \"%s\"\n", place.file, place.line, problem.c_str(),
          matreduce_last_error());
  print_notes();
  _exit(1);
}

constexpr int kSkipped = 77;

void skip(const char *reason) {
  dprintf(STDERR_FILENO, "skipped: %s\n", reason);
  _exit(kSkipped);
}

void check_status(matreduce_status status, matreduce_status expected, Place place) {
  if (status != expected)
    fail(place, words(matreduce_status_name(status), " instead of ", matreduce_status_name(expected)));
}

void check_message(const std::string &pattern, Place place) {
  regex_t compiled;
  CHECK(regcomp(&compiled, pattern.c_str(), REG_EXTENDED | REG_ICASE | REG_NOSUB) == 0);
  if (regexec(&compiled, matreduce_last_error(), 0, nullptr, 0) != 0)
    fail(place, "the message does not match " + pattern);
  regfree(&compiled);
}

void in_child_process(const std::function<void()> &body, Place place) {
  const pid_t child = fork();
  CHECK(child >= 0);
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL); // a child that hangs must not outlive ctest's time limit
    body();
    _exit(0);
  }
  int status;
  CHECK(waitpid(child, &status, 0) == child);
  if (WIFEXITED(status) && WEXITSTATUS(status) == kSkipped)
    _exit(kSkipped);
  if (status != 0)
    fail(place, words("the child process failed: ", WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "see above"));
}

int main(int argc, char **argv) {
  if (argc != 2 || !scenarios().count(argv[1])) {
    std::fprintf(stderr, "usage: %s SCENARIO, one of:\n", argv[0]);
    for (const auto &[name, body] : scenarios())
      std::fprintf(stderr, "  %s\n", name.c_str());
    return 2;
  }
  // A crash, too, says where the scenario had got to.
  for (const int crash : {SIGSEGV, SIGBUS, SIGABRT})
    std::signal(crash, [](int number) {
      print_notes();
      std::signal(number, SIG_DFL);
      std::raise(number);
    });
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  scenarios()[argv[1]]();
}
