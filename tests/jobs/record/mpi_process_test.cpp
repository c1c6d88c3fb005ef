#include "jobs/record/mpi_process.hpp"

#include <gtest/gtest.h>
#include <unistd.h>

#include <algorithm>
#include <random>

#include "io/file/pending_file.hpp"
#include "io/probe/recorded_mpi_reader.hpp"
#include "jobs/probe/mpi_functions.hpp"

namespace headroom::jobs {
namespace {

/// Plays the probe's part for one rank.
class PlayedRank {
 public:
  using Kind = probe::MpiRecordKind;
  static constexpr std::uint64_t world = 100, self = 101;

  PlayedRank(int rank, std::uint64_t size, bool keeps_all = false)
      : process_(1, {probe::head_of(Kind::world, 0, size), probe::envelope_of(rank, 0), world, self},
                 {keeps_all, 0, [this](std::string_view chunks) { file_ += chunks; }}) {
    for (const std::uint32_t thread : {0U, 1U}) process_.add_thread(10 + thread, thread);
  }

  PlayedRank& on_thread(std::uint32_t thread) {
    thread_ = thread;
    return *this;
  }
  PlayedRank& at(std::uint64_t time_ns) {
    time_ns_ = time_ns;
    return *this;
  }
  PlayedRank& call(std::string_view name, std::uint64_t duration_ns = 10, unsigned flags = 0) {
    const auto* row = std::ranges::find(probe::mpi_functions, name, &probe::MpiFunction::name);
    const std::uint64_t enter_ns = std::exchange(time_ns_, time_ns_ + duration_ns + 10);
    return add(
        {probe::head_of(Kind::call, flags, static_cast<std::uint64_t>(row - probe::mpi_functions.data())),
         0x1000, enter_ns, enter_ns + duration_ns});
  }
  /// A request of 0 makes it blocking.
  PlayedRank& message(Kind kind, int peer, int tag, std::uint64_t bytes, std::uint64_t request = 0,
                      std::uint64_t communicator = world) {
    return add({probe::head_of(kind, request != 0 ? probe::mpi_flags::has_request : 0, bytes),
                probe::envelope_of(peer, tag), communicator, request});
  }
  PlayedRank& irecv(int peer, int tag, std::uint64_t request) {
    return call("MPI_Irecv").message(Kind::receive, peer, tag, 0, request);
  }
  PlayedRank& wait(std::uint64_t request, int peer, int tag, std::uint64_t bytes, unsigned flags = 0) {
    return call("MPI_Wait")
        .add({probe::head_of(Kind::complete, flags, bytes), probe::envelope_of(peer, tag), 0, request});
  }
  PlayedRank& split(std::uint64_t made, int first, int stride, std::uint64_t count) {
    call("MPI_Comm_split").add({probe::head_of(Kind::members, 0, count), probe::envelope_of(first, stride)});
    return add({probe::head_of(Kind::communicator, probe::mpi_flags::has_parent), 0, world, made});
  }
  PlayedRank& add(const probe::MpiRecord& record) {
    process_.add(thread_, {&record, 1}, clock_);
    return *this;
  }

  std::vector<LocationEvents> finish() {
    sums = process_.finish([](std::uint64_t) { return 0; });
    const std::filesystem::path path = testing::TempDir() + "events-" + std::to_string(::getpid());
    write_file(path, file_);
    std::vector<LocationEvents> events = probe::read_mpi_events(path, sums, 0);
    std::filesystem::remove(path);
    return events;
  }
  std::size_t file_bytes() const { return file_.size(); }

  probe::MpiProcessSums sums;

 private:
  std::string file_{probe::mpi_log_magic};
  MpiProcess process_;
  TickConverter clock_{0};
  std::uint32_t thread_ = 0;
  std::uint64_t time_ns_ = 1000;
};

using Played = PlayedRank::Kind;

/// The tests give each message its own size.
std::map<std::int64_t, std::int64_t> number_of_size(const std::vector<MessageEnd>& ends) {
  std::map<std::int64_t, std::int64_t> numbers;
  for (const MessageEnd& end : ends) numbers[end.bytes] = end.order;
  return numbers;
}

TEST(MpiProcess, NumbersReceivesInTheOrderOfPostingHoweverTheyComplete) {
  std::mt19937 random(1);
  for (int round = 0; round < 200; ++round) {
    PlayedRank rank(0, 3);
    std::map<std::pair<int, int>, std::int64_t> received;
    std::map<std::int64_t, std::int64_t> expected;
    std::vector<std::tuple<std::uint64_t, int, int, unsigned>> pending;
    for (std::uint64_t size = 1; size <= 40 || !pending.empty(); ++size) {
      const int peer = 1 + static_cast<int>(random() % 2), tag = static_cast<int>(random() % 2);
      const auto way = size <= 40 ? random() % 8 : 7;
      if (way < 5) expected[static_cast<std::int64_t>(size)] = received[{peer, tag}]++;
      if (way < 4) rank.irecv(way % 2 ? -1 : peer, way / 2 ? -1 : tag, size);
      if (way == 4) rank.call("MPI_Recv").message(Played::receive, peer, tag, size);
      if (way == 5)
        rank.irecv(peer, tag, size).call("MPI_Cancel").add({probe::head_of(Played::cancel), 0, 0, size});
      if (way < 4 || way == 5) pending.emplace_back(size, peer, tag, way == 5);
      if (way < 6 || pending.empty()) continue;
      std::swap(pending[random() % pending.size()], pending.back());
      const auto [request, source, its_tag, is_cancelled] = pending.back();
      pending.pop_back();
      rank.wait(request, source, its_tag, request, is_cancelled * probe::mpi_flags::is_cancelled);
    }
    ASSERT_EQ(number_of_size(rank.finish()[0].receives), expected) << "round " << round;
  }
}

TEST(MpiProcess, GivesTheNumberOfACancelledReceiveToTheNext) {
  PlayedRank rank(0, 2);
  rank.irecv(1, 5, 1)
      .irecv(1, 5, 2)
      .irecv(1, 5, 3)
      .call("MPI_Cancel")
      .add({probe::head_of(Played::cancel), 0, 0, 2});
  rank.wait(3, 1, 5, 30).wait(2, -1, -1, 0, probe::mpi_flags::is_cancelled).wait(1, 1, 5, 10);
  EXPECT_EQ(number_of_size(rank.finish()[0].receives),
            (std::map<std::int64_t, std::int64_t>{{10, 0}, {30, 1}}));
}

TEST(MpiProcess, TellsApartTwoThreadsThatGetOneHandle) {
  PlayedRank rank(0, 2);
  rank.at(1000).irecv(1, 1, 7);
  rank.on_thread(1).at(1500).irecv(1, 2, 7);
  rank.on_thread(0).at(1100).call("MPI_Wait", 900).add({probe::head_of(Played::complete, 0, 4), 0, 0, 7});
  rank.on_thread(1).at(3000).wait(7, 1, 2, 8);
  const std::vector<LocationEvents> events = rank.finish();
  EXPECT_EQ(events[0].receives.at(0).tag, 1);
  EXPECT_EQ(events[1].receives.at(0).tag, 2);
}

TEST(MpiProcess, NamesCommunicatorsAlikeOnAllMembers) {
  PlayedRank sender(1, 4), receiver(3, 4);
  receiver.split(9, 3, 0, 1);  // the other gets MPI_COMM_NULL
  for (const std::uint64_t handle : {7U, 8U}) {
    sender.split(handle, 3, -2, 2).call("MPI_Send").message(Played::send, 0, 0, 1, 0, handle);
    receiver.split(20, 3, -2, 2).call("MPI_Recv").message(Played::receive, 1, 0, 1, 0, 20);
  }
  const std::vector<MessageEnd> sends = sender.finish()[0].sends, receives = receiver.finish()[0].receives;
  for (const std::size_t nth : {0U, 1U}) {
    EXPECT_EQ(sends.at(nth).communicator, receives.at(nth).communicator);
    EXPECT_EQ(std::tuple(sends[nth].peer, receives[nth].peer, sends[nth].order), std::tuple(3, 1, 0));
  }
  EXPECT_NE(sends[0].communicator, sends[1].communicator);
}

TEST(MpiProcess, PutsTheWaitForAProbedMessageInTheProbe) {
  PlayedRank rank(0, 2);
  rank.call("MPI_Probe").message(Played::probed, 1, 3, 8);
  for (int nth = 0; nth < 2; ++nth) rank.call("MPI_Recv").message(Played::receive, 1, 3, 8);
  const std::vector<MessageEnd> receives = rank.finish()[0].receives;
  EXPECT_EQ(std::pair(receives.at(0).posting_call, receives.at(0).completing_call), std::pair(1U, 0U));
  EXPECT_EQ(std::pair(receives.at(1).posting_call, receives.at(1).completing_call), std::pair(2U, 2U));
}

TEST(MpiProcess, GivesANonBlockingCollectiveTheRoleOfItsBlockingForm) {
  PlayedRank rank(0, 2);
  rank.call("MPI_Iallreduce").message(Played::collective, 0, 0, 8, 5);
  rank.call("MPI_Barrier").message(Played::collective, 0, 0, 0).wait(5, 0, 0, 0);
  const Collective first = rank.finish()[0].collectives.at(0);
  EXPECT_EQ(first.role, RegionRole::all_to_all);
  EXPECT_EQ(std::tuple(first.begin, first.end, first.number, first.members), std::tuple(1000, 1050, 0, 2));
}

TEST(MpiProcess, MakesOneEventOfPollsWithoutWorkBetweenThem) {
  PlayedRank rank(0, 2);
  for (const std::uint64_t start_ns : {1'000U, 900'000U}) {
    rank.at(start_ns);
    for (int nth = 0; nth < 1000; ++nth)
      rank.call("MPI_Test", 10, probe::mpi_flags::is_poll | probe::mpi_flags::found_nothing);
  }
  rank.call("MPI_Test", 10, probe::mpi_flags::is_poll);
  const std::vector<MpiCall> calls = rank.finish()[0].calls;
  ASSERT_EQ(calls.size(), 2U);
  EXPECT_EQ(std::pair(calls[1].enter, calls[1].leave), std::pair(900'000L, 920'010L));
  const probe::MpiSiteSums& sums = rank.sums.threads[0].sites.at(0);
  EXPECT_EQ(std::pair(sums.calls, sums.time_ns), std::pair(2001UL, 40'000UL));
}

/// A second of sends, which take random times that do not compress.
LocationEvents play_sends(PlayedRank& rank, std::uint64_t count) {
  std::mt19937 random(2);
  for (std::uint64_t nth = 0; nth < count; ++nth) {
    rank.at(nth * 1'000'000'000 / count).call("MPI_Send", random() % 10'000).message(Played::send, 1, 0, 8);
    if (nth % (count / 10) == 7) rank.call("MPI_Barrier");
  }
  return rank.finish()[0];
}

TEST(MpiProcess, KeepsWindowsOfTheWholeRunThatRanksShare) {
  constexpr std::uint64_t ranks = 2000, busy_sends = 60'000;
  PlayedRank busy(0, ranks), calm(2, ranks);
  const LocationEvents events = play_sends(busy, busy_sends), others = play_sends(calm, busy_sends / 4);
  EXPECT_LE(busy.file_bytes(), default_event_bytes(ranks) + probe::mpi_log_magic.size());
  EXPECT_GT(busy.file_bytes(), default_event_bytes(ranks) / 5);
  EXPECT_EQ(busy.sums.sent_to.at(1).messages, busy_sends);
  EXPECT_EQ(std::ranges::count(events.calls, 1U, &MpiCall::site), 10);

  std::array<int, 4> by_quarter{};
  for (const MessageEnd& send : events.sends) {
    const MpiCall& call = events.calls.at(send.posting_call);
    EXPECT_EQ(call.enter, send.order * 1'000'000'000 / std::int64_t{busy_sends});
    const auto holds_it = [&](const Interval& gap) {
      return gap.begin <= call.leave && call.leave <= gap.end;
    };
    EXPECT_TRUE(std::ranges::none_of(events.left_out, holds_it));
    EXPECT_TRUE(std::ranges::none_of(others.left_out, holds_it)) << call.leave;
    ++by_quarter.at(static_cast<std::size_t>(call.enter / 250'000'000));
  }
  EXPECT_LT(std::ranges::max(by_quarter), 3 * std::ranges::min(by_quarter));
}

TEST(MpiProcess, KeepsAllEventsOnRequest) {
  PlayedRank rank(0, 2000, true);
  const LocationEvents events = play_sends(rank, 60'000);
  EXPECT_EQ(events.sends.size(), 60'000U);
  EXPECT_EQ(events.calls.at(events.sends.back().posting_call).enter, 999'983'333);
  EXPECT_TRUE(events.left_out.empty());
}

}  // namespace
}  // namespace headroom::jobs
