#pragma once

#include <exception>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace headroom {

/// The processes that share one analysis: the only code that calls MPI. Without a launcher it is one rank,
/// and MPI is never started. Messages may be of any size. pipeline/parallel/collectives.hpp adds typed forms.
class Ranks {
 public:
  /// Runs `command` on every rank and returns its exit status. Work that can fail belongs in together();
  /// a failure outside it is printed and aborts the job, because the other ranks may be waiting.
  static int run(const std::function<int(Ranks&)>& command);

  int rank() const { return rank_; }
  int size() const { return size_; }
  bool is_root() const { return rank_ == 0; }
  /// The same on every rank.
  bool is_on_one_node() const { return is_on_one_node_; }

  /// Collective. Runs `work`, which must not communicate. If it throws on any rank, the command ends on all
  /// of them with status 2, and the failure of the lowest such rank is printed once.
  void together(const std::function<void()>& work) const;
  /// Collective. As together(), with work on the root alone.
  void on_root(const std::function<void()>& work) const;

  /// Collective. Every rank gets the bytes of rank `from`.
  void broadcast(std::string& bytes, int from = 0) const;
  /// Collective. Every rank gives equally many bytes, and gets those of all, in the order of the ranks.
  std::string gather_all(std::string_view bytes) const;
  /// Collective. `outgoing[r]` goes to rank r; element r of the result came from rank r.
  std::vector<std::string> exchange(std::vector<std::string> outgoing) const;
  /// Blocking, between two ranks.
  void send(int to, const std::string& bytes) const;
  std::string receive(int from) const;

 private:
  int rank_ = 0;
  int size_ = 1;
  bool is_on_one_node_ = true;
};

/// Prints the failure as one message, and returns the exit status for it.
int report_failure(const std::exception_ptr& failure);

}  // namespace headroom
