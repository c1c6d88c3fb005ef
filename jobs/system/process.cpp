#include "jobs/system/process.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>

#include "analysis/base/error.hpp"
#include "analysis/base/text.hpp"
#include "io/file/input_file.hpp"

namespace headroom::jobs {
namespace {

namespace fs = std::filesystem;

bool is_executable_file(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored) && ::access(path.c_str(), X_OK) == 0;
}

[[noreturn]] void become(Texts command) {
  std::vector<char*> words;
  for (std::string& word : command) words.push_back(word.data());
  words.push_back(nullptr);
  ::execvp(words[0], words.data());
  const int cause = errno;
  fmt::print(stderr, "headroom: error: cannot start {}: {}\n", words[0], std::strerror(cause));
  ::_exit(cause == ENOENT ? 127 : 126);
}

}  // namespace

std::string environment_value(const char* name) {
  const char* value = std::getenv(name);
  return value ? value : "";
}

fs::path find_program(const std::string& name, const fs::path& directory, const std::string& search_path) {
  const bool is_path = name.find('/') != std::string::npos;
  for (const std::string& folder : split(is_path               ? ""
                                         : search_path.empty() ? "/bin:/usr/bin"
                                                               : search_path,
                                         ':')) {
    fs::path candidate = directory / folder / name;
    if (is_executable_file(candidate)) return candidate;
  }
  return {};
}

Descriptor::Descriptor(int number) : number_(number) {
  if (number < 0) throw InputError("cannot open a file descriptor: {}", std::strerror(errno));
}

Descriptor::~Descriptor() {
  if (number_ >= 0) ::close(number_);
}

std::pair<Descriptor, Descriptor> make_channel() {
  std::array ends{-1, -1};
  ::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data());
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

Transcript::Transcript() : file_(::memfd_create("transcript", MFD_CLOEXEC)) {}

std::string Transcript::text() const {
  constexpr std::uint64_t limit_bytes = 64 << 20;
  return std::string(trimmed(InputFile(file_.path()).read(0, limit_bytes)));
}

Child::Child(const Texts& command, const std::function<void()>& prepare) {
  std::signal(SIGCHLD, SIG_DFL);  // if we inherited SIG_IGN, the status would be thrown away
  pid_ = ::fork();
  if (pid_ < 0) throw InputError("cannot start {}: {}", command.front(), std::strerror(errno));
  if (pid_ > 0) return;
  prepare();
  become(command);
}

Child::~Child() {
  send(SIGKILL);
  wait();
}

void Child::send(int signal) const {
  if (!is_reaped_) ::kill(pid_, signal);
}

bool Child::is_suspended() const {
  siginfo_t info{};
  return !is_reaped_ && ::waitid(P_PID, static_cast<id_t>(pid_), &info, WSTOPPED | WNOHANG | WNOWAIT) == 0 &&
         info.si_pid != 0;
}

bool Child::has_ended() { return reap(WNOHANG); }

Ending Child::wait() {
  reap(0);
  return ending_;
}

bool Child::reap(int options) {
  int status = 0;
  if (!is_reaped_ && TEMP_FAILURE_RETRY(::waitpid(pid_, &status, options)) == pid_) {
    is_reaped_ = true;
    ending_ = WIFSIGNALED(status) ? Ending{signal_status_base + WTERMSIG(status), WTERMSIG(status)}
                                  : Ending{WEXITSTATUS(status)};
  }
  return is_reaped_;
}

Answer ask(const Texts& command) {
  const Descriptor nothing(::open("/dev/null", O_RDONLY | O_CLOEXEC));
  const Transcript output;
  const Transcript errors;
  Child child(command, [&] {
    ::dup2(nothing.number(), STDIN_FILENO);
    ::dup2(output.number(), STDOUT_FILENO);
    ::dup2(errors.number(), STDERR_FILENO);
  });
  return {child.wait().status, output.text(), errors.text()};
}

}  // namespace headroom::jobs
