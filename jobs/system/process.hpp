#pragma once

#include <sys/types.h>

#include <filesystem>
#include <functional>
#include <string>
#include <utility>

#include "analysis/base/table.hpp"

namespace headroom::jobs {

/// Takes one line of progress or warning for the user.
using Notify = std::function<void(std::string_view)>;

/// Empty if the variable is not set.
std::string environment_value(const char* name);

/// The executable file that a shell in `directory` would run for `name`; empty if there is none.
std::filesystem::path find_program(const std::string& name, const std::filesystem::path& directory = ".",
                                   const std::string& search_path = environment_value("PATH"));

/// Owns a file descriptor.
class Descriptor {
 public:
  /// `number` is the result of a system call; -1 throws its error.
  explicit Descriptor(int number);
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  ~Descriptor();

  int number() const { return number_; }
  /// Names the open file, even after it was removed or replaced.
  std::filesystem::path path() const { return "/proc/self/fd/" + std::to_string(number_); }

 private:
  int number_;
};

/// Two connected sockets.
std::pair<Descriptor, Descriptor> make_channel();

/// A nameless file that collects what a child prints.
class Transcript {
 public:
  Transcript();
  int number() const { return file_.number(); }
  /// Without white space at its ends.
  std::string text() const;

 private:
  Descriptor file_;
};

/// A shell gives this plus the signal as the status of a process that a signal ended.
inline constexpr int signal_status_base = 128;

struct Ending {
  int status = 0;  ///< as a shell gives it
  int signal = 0;
};

/// A process that we started. It is killed if it has not been waited for.
class Child {
 public:
  /// `prepare` runs in the new process, before the command replaces it.
  Child(const Texts& command, const std::function<void()>& prepare);
  ~Child();
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;

  pid_t pid() const { return pid_; }
  void send(int signal) const;
  bool is_suspended() const;
  bool has_ended();
  Ending wait();

 private:
  bool reap(int options);

  pid_t pid_;
  bool is_reaped_ = false;
  Ending ending_;
};

struct Answer {
  int status = 0;
  std::string output;
  std::string errors;
};

/// Runs a short command with no input, and collects what it prints.
Answer ask(const Texts& command);

}  // namespace headroom::jobs
