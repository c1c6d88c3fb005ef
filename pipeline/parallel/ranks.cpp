#include "pipeline/parallel/ranks.hpp"

#include <malloc.h>
#include <mpi.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <new>
#include <utility>

#include "analysis/base/error.hpp"
#include "io/file/stop_signals.hpp"
#include "io/store/store.hpp"
#include "io/text/terminal.hpp"
#include "jobs/record/launch.hpp"

// MPI's default error handler aborts the job, so return codes carry no news.

namespace headroom {
namespace {

/// Marks a failure that is thrown on every rank of a group, so that none is left waiting for another.
struct Agreed {};
struct AgreedInputError : InputError, Agreed {
  using InputError::InputError;
};
/// Any other failure, which no caller survives.
struct AgreedFault : Agreed {
  std::string message;
};

std::string message_of(const std::exception_ptr& failure) {
  try {
    std::rethrow_exception(failure);
  } catch (const AgreedFault& fault) {
    return fault.message;
  } catch (const std::bad_alloc&) {
    return "error: out of memory; give the job more memory or more ranks";
  } catch (const std::runtime_error& error) {
    return fmt::format("error: {}", error.what());
  } catch (const std::exception& error) {
    if (!edited_store().empty() && dynamic_cast<const std::out_of_range*>(&error))
      return fmt::format(
          "error: {} has lost its checksum, as when another program changes it, and its tables may "
          "contradict each other ({}); analyse its runs again",
          edited_store(), error.what());
    return fmt::format("internal error: {}. This is a fault of headroom, not of its input", error.what());
  }
}

/// A failure travels as one of these letters and its text.
constexpr char input_error_mark = 'i';
constexpr char fault_mark = 'f';

std::string packed_failure(const std::exception_ptr& failure) {
  try {
    std::rethrow_exception(failure);
  } catch (const InputError& error) {
    return input_error_mark + std::string(error.what());
  } catch (...) {
    return fault_mark + message_of(failure);
  }
}

/// Open MPI aborts in MPI_Init when srun offers it no PMIx server.
bool can_join_mpi() {
#ifdef OPEN_MPI
  return std::getenv("OMPI_COMM_WORLD_SIZE") || std::getenv("PMIX_RANK");
#else
  return true;
#endif
}

/// Open MPI would look for every kind of fast network, which takes 0.2 s where there is none. The user's
/// choice stands.
void skip_fast_networks() {
  if (std::getenv("OMPI_MCA_pml") || std::getenv("OMPI_MCA_btl") || std::getenv("OMPI_MCA_mtl")) return;
  ::setenv("OMPI_MCA_pml", "ob1", 0);
  ::setenv("OMPI_MCA_btl", "self,vader,tcp", 0);
}

/// Each row of a trace is built in fresh vectors. Handing those back to the system costs a page fault for
/// every 4 kB, and glibc would begin to do so just when they get large.
void keep_freed_memory() {
  ::mallopt(M_MMAP_MAX, 0);
  ::mallopt(M_TRIM_THRESHOLD, 1 << 30);
}

/// Rank 0 speaks for all, unless it cannot know that it is not alone.
int refuse_separate_tasks(const jobs::Launch& launch) {
  if (launch.rank == 0 || (launch.rank == 1 && launch.ranks == jobs::unknown_ranks)) {
    print_message(fmt::format(
        "error: {} tasks were started, but they do not form one MPI job. Use 'srun --mpi=pmix', or the "
        "mpirun of the MPI that headroom was built with",
        launch.ranks == jobs::unknown_ranks ? "several" : std::to_string(launch.ranks)));
  }
  return exit_status::bad_input;
}

/// Calls `transfer(offset, count)` for pieces whose size fits MPI's int.
void in_pieces(std::size_t size, const std::function<void(std::size_t, int)>& transfer) {
  constexpr std::size_t piece_bytes = std::size_t{1} << 30;
  for (std::size_t offset = 0; offset < size; offset += piece_bytes) {
    transfer(offset, static_cast<int>(std::min(piece_bytes, size - offset)));
  }
}

constexpr int pair_tag = 1;
constexpr int exchange_tag = 2;

}  // namespace

int report_failure(const std::exception_ptr& failure) {
  print_message(message_of(failure));
  return exit_status::bad_input;
}

int Ranks::run(const std::function<int(Ranks&)>& command) {
  keep_freed_memory();
  Ranks ranks;
  const jobs::Launch launch = jobs::current_launch();
  if (launch.ranks == 1) return command(ranks);
  if (!can_join_mpi()) return launch.has_others ? refuse_separate_tasks(launch) : command(ranks);

  ranks.is_on_one_node_ = launch.is_on_one_node;
  if (ranks.is_on_one_node_) skip_fast_networks();
  MPI_Init(nullptr, nullptr);
  ranks.join(MPI_Comm_c2f(MPI_COMM_WORLD));
  int status = exit_status::bad_input;
  try {
    status = ranks.size_ == 1 && launch.has_others ? refuse_separate_tasks(launch) : command(ranks);
  } catch (const Agreed&) {
    if (ranks.is_root()) report_failure(std::current_exception());
  } catch (...) {
    MPI_Abort(MPI_COMM_WORLD, report_failure(std::current_exception()));
  }
  // Once one rank has left with a status other than 0, the launcher stops the others, which is no news.
  stop_cleanly_on_signals(/*prints_the_cause=*/false);
  MPI_Finalize();
  return status;
}

void Ranks::join(int communicator) {
  communicator_ = communicator;
  MPI_Comm_rank(MPI_Comm_f2c(communicator_), &rank_);
  MPI_Comm_size(MPI_Comm_f2c(communicator_), &size_);
}

void Ranks::in_team(int team, const std::function<void(const Ranks&)>& work) const {
  if (size_ == 1) return work(*this);
  MPI_Comm communicator = MPI_COMM_NULL;
  MPI_Comm_split(MPI_Comm_f2c(communicator_), team, rank_, &communicator);
  Ranks members;
  members.join(MPI_Comm_c2f(communicator));
  members.is_on_one_node_ = is_on_one_node_;
  members.has_first_rank_ = has_first_rank_ && is_root();
  try {
    work(members);
  } catch (const Agreed&) {
    failure_ = std::current_exception();
  } catch (...) {
    if (members.size_ > 1) throw;
    failure_ = std::current_exception();
  }
  MPI_Comm_free(&communicator);
  agree();
}

void Ranks::attempt(const std::function<void()>& work) const {
  try {
    if (!failure_) work();
  } catch (...) {
    failure_ = std::current_exception();
  }
}

void Ranks::agree() const {
  const std::exception_ptr failure = std::exchange(failure_, nullptr);
  if (size_ == 1 && failure) std::rethrow_exception(failure);
  int first_failed = failure ? rank_ : size_;
  if (size_ > 1) MPI_Allreduce(MPI_IN_PLACE, &first_failed, 1, MPI_INT, MPI_MIN, MPI_Comm_f2c(communicator_));
  if (first_failed == size_) return;
  std::string text = failure ? packed_failure(failure) : "";
  broadcast(text, first_failed);
  if (text.front() == input_error_mark) throw AgreedInputError("{}", text.substr(1));
  throw AgreedFault{{}, text.substr(1)};
}

void Ranks::together(const std::function<void()>& work) const {
  attempt(work);
  agree();
}

void Ranks::on_root(const std::function<void()>& work) const {
  together([&] {
    if (is_root()) work();
  });
}

void Ranks::broadcast(std::string& bytes, int from) const {
  if (size_ == 1) return;
  std::uint64_t size = bytes.size();
  MPI_Bcast(&size, 1, MPI_UINT64_T, from, MPI_Comm_f2c(communicator_));
  bytes.resize(size);
  in_pieces(size, [&](std::size_t offset, int count) {
    MPI_Bcast(&bytes[offset], count, MPI_BYTE, from, MPI_Comm_f2c(communicator_));
  });
}

std::string Ranks::gather_all(std::string_view bytes) const {
  if (size_ == 1) return std::string(bytes);
  std::string all(bytes.size() * static_cast<std::size_t>(size_), '\0');
  const auto count = static_cast<int>(bytes.size());
  MPI_Allgather(bytes.data(), count, MPI_BYTE, all.data(), count, MPI_BYTE, MPI_Comm_f2c(communicator_));
  return all;
}

std::vector<std::string> Ranks::exchange(std::vector<std::string> outgoing) const {
  if (size_ == 1) return outgoing;
  std::vector<std::uint64_t> sent_sizes(outgoing.size());
  std::vector<std::uint64_t> received_sizes(outgoing.size());
  std::ranges::transform(outgoing, sent_sizes.begin(), &std::string::size);
  MPI_Alltoall(sent_sizes.data(), 1, MPI_UINT64_T, received_sizes.data(), 1, MPI_UINT64_T,
               MPI_Comm_f2c(communicator_));

  std::vector<std::string> incoming(outgoing.size());
  std::vector<MPI_Request> requests;
  for (int peer = 0; peer < size_; ++peer) {
    const auto index = static_cast<std::size_t>(peer);
    if (peer == rank_) {
      incoming[index] = std::move(outgoing[index]);
      continue;
    }
    incoming[index].resize(received_sizes[index]);
    in_pieces(received_sizes[index], [&](std::size_t offset, int count) {
      MPI_Irecv(&incoming[index][offset], count, MPI_BYTE, peer, exchange_tag, MPI_Comm_f2c(communicator_),
                &requests.emplace_back());
    });
    in_pieces(sent_sizes[index], [&](std::size_t offset, int count) {
      MPI_Isend(&outgoing[index][offset], count, MPI_BYTE, peer, exchange_tag, MPI_Comm_f2c(communicator_),
                &requests.emplace_back());
    });
  }
  MPI_Waitall(static_cast<int>(requests.size()), requests.data(), MPI_STATUSES_IGNORE);
  return incoming;
}

void Ranks::send(int to, const std::string& bytes) const {
  const std::uint64_t size = bytes.size();
  MPI_Send(&size, 1, MPI_UINT64_T, to, pair_tag, MPI_Comm_f2c(communicator_));
  in_pieces(size, [&](std::size_t offset, int count) {
    MPI_Send(&bytes[offset], count, MPI_BYTE, to, pair_tag, MPI_Comm_f2c(communicator_));
  });
}

std::string Ranks::receive(int from) const {
  std::uint64_t size = 0;
  MPI_Recv(&size, 1, MPI_UINT64_T, from, pair_tag, MPI_Comm_f2c(communicator_), MPI_STATUS_IGNORE);
  std::string bytes(size, '\0');
  in_pieces(size, [&](std::size_t offset, int count) {
    MPI_Recv(&bytes[offset], count, MPI_BYTE, from, pair_tag, MPI_Comm_f2c(communicator_), MPI_STATUS_IGNORE);
  });
  return bytes;
}

}  // namespace headroom
