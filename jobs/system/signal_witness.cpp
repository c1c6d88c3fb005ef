#include "jobs/system/signal_witness.hpp"

#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstring>

#include "jobs/system/text.hpp"

namespace headroom::jobs {
namespace {

constexpr const char* witness_name = "signal-witness";

/// If pkill or pidof took the witness for us, a signal that they send would pass for one to the group.
void drop_our_name() {
  const std::size_t command_bytes = text_of("/proc/self/cmdline").size();
  if (command_bytes > 0) std::strncpy(program_invocation_name, witness_name, command_bytes - 1);
  ::prctl(PR_SET_NAME, witness_name);
  ::prctl(PR_SET_DUMPABLE, 0);  // hides /proc/PID/exe
}

/// Answers each byte with one for each pending signal, and a zero. Ends when its parent's end is closed.
[[noreturn]] void testify(int channel) {
  sigset_t all{};
  sigfillset(&all);
  const timespec at_once{};
  for (char byte = 0; TEMP_FAILURE_RETRY(::read(channel, &byte, 1)) == 1;) {
    do {
      byte = static_cast<char>(std::max(::sigtimedwait(&all, nullptr, &at_once), 0));
      ::send(channel, &byte, 1, MSG_NOSIGNAL);
    } while (byte != 0);
  }
  ::_exit(0);
}

}  // namespace

SignalWitness::SignalWitness(std::pair<Descriptor, Descriptor> channel)
    : channel_(std::move(channel.first)), process_({witness_name}, [&] {
        ::prctl(PR_SET_PDEATHSIG, SIGKILL);
        ::close(channel_.number());
        drop_our_name();
        testify(channel.second.number());
      }) {
  take_signals();  // waits until it has dropped our name
}

std::vector<int> SignalWitness::take_signals() const {
  std::vector<int> signals;
  if (process_.is_suspended() || ::send(channel_.number(), "?", 1, MSG_NOSIGNAL) != 1) return signals;
  for (char byte = 0; TEMP_FAILURE_RETRY(::read(channel_.number(), &byte, 1)) == 1 && byte != 0;)
    signals.push_back(byte);
  return signals;
}

}  // namespace headroom::jobs
