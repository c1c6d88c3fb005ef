#pragma once

#include <exception>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace headroom {

/// The processes that share one analysis: the only code that calls MPI. Without a launcher it is one rank,
/// and MPI is never started. Messages may be of any size. collectives.hpp adds typed forms.
///
/// There is one way to carry a failure. Work that can fail runs in attempt(), which keeps the failure on its
/// rank, and agree() then throws it on every rank. together() does both. Since all ranks throw alike, all may
/// catch an InputError and go on; what nobody catches is printed once, and the status is 2.
class Ranks {
 public:
  /// Runs `command` on every rank and returns its exit status. A failure that was not agreed on is printed
  /// and aborts the job, because the other ranks may be waiting.
  static int run(const std::function<int(Ranks&)>& command);

  int rank() const { return rank_; }
  int size() const { return size_; }
  bool is_root() const { return rank_ == 0; }
  /// Whether this is rank 0 of the whole job, and not only of a team.
  bool speaks_for_job() const { return has_first_rank_ && is_root(); }
  /// The same on every rank.
  bool is_on_one_node() const { return is_on_one_node_; }

  /// Runs `work`, which must not communicate, unless this rank has a failure that is not yet agreed on.
  void attempt(const std::function<void()>& work) const;
  /// Collective. If an attempt failed on any rank, throws the failure of the lowest such rank on all.
  void agree() const;
  /// Collective. attempt(), and then agree().
  void together(const std::function<void()>& work) const;
  /// Collective. As together(), with work on the root alone.
  void on_root(const std::function<void()>& work) const;
  /// Collective. Runs `work` on the ranks that give the same `team`, which keep their order. When all teams
  /// are done, the failure of any is thrown on all ranks.
  void in_team(int team, const std::function<void(const Ranks&)>& work) const;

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
  void join(int communicator);

  int communicator_ = 0;  ///< MPI's integer handle
  int rank_ = 0;
  int size_ = 1;
  bool is_on_one_node_ = true;
  bool has_first_rank_ = true;
  mutable std::exception_ptr failure_;
};

/// Prints the failure as one message, and returns the exit status for it.
int report_failure(const std::exception_ptr& failure);

}  // namespace headroom
