#include "analysis/model/trace.hpp"

#include <gtest/gtest.h>

#include <random>

namespace headroom {
namespace {

TEST(PackedRows, GivesBackEveryRowAcrossBlocksAndJoins) {
  std::mt19937_64 random(1);
  std::vector<PackedRows<3>::Fields> rows(20'000);
  PackedRows<3> packed;
  PackedRows<3> later;
  for (auto& row : rows) {
    for (std::uint64_t& field : row) field = random() >> random() % 64 >> random() % 2;
  }
  for (std::size_t index = 0; index < 15'000; ++index)
    (index < 5'000 ? packed : later).push_back(rows[index]);
  packed.append(std::move(later));
  for (std::size_t index = 15'000; index < rows.size(); ++index) packed.push_back(rows[index]);

  std::vector<PackedRows<3>::Fields> read;
  packed.for_each([&](const auto& fields) { read.push_back(fields); });

  EXPECT_EQ(packed.size(), rows.size());
  EXPECT_EQ(read, rows);
}

TEST(ThreadRecords, OrdersEventsByTimeAndThenAsAdded) {
  ThreadRecords records;
  for (const EventRecord event : {EventRecord{20, -1, 7, 1}, {10, 2, 8, 2}, {20, 3, 9, 0}, {10, 4, 7, 2}}) {
    records.add(event);
  }

  std::vector<std::int64_t> values;
  for (const EventRecord& event : records.events()) values.push_back(event.value);

  EXPECT_EQ(values, (std::vector<std::int64_t>{2, 4, -1, 3}));
  EXPECT_EQ(records.events({.event_types = {{8, 9}}}).size(), 2U);
}

TEST(TraceLayout, FindsObjectsAboveAndBelow) {
  TraceHeader trace;
  trace.layout.add_application(std::vector<TraceLayout::Task>{{2}, {3}});
  trace.layout.add_application(std::vector<TraceLayout::Task>{{1}, {2}});

  EXPECT_EQ(trace.layout.within(TraceLevel::application, 1, TraceLevel::thread).front(), 5U);
  EXPECT_EQ(trace.layout.within(TraceLevel::application, 1, TraceLevel::thread).size(), 3U);
  EXPECT_EQ(trace.layout.containing(TraceLevel::thread, 4, TraceLevel::task), 1U);
  EXPECT_EQ(trace.layout.count(TraceLevel::system), 0U);
  EXPECT_EQ(trace.object_label(TraceLevel::thread, 7), "THREAD 2.2.2");
}

TEST(ObjectOwners, SharesThreadsEvenlyAndKeepsEqualTasksWhole) {
  TraceLayout layout;
  layout.add_application(std::vector<TraceLayout::Task>(300, {4}));
  const ObjectOwners owners(layout, 3);

  std::array<int, 3> threads_of_rank{};
  for (const ObjectIndex thread : layout.objects(TraceLevel::thread)) {
    ++threads_of_rank.at(owners.owner(TraceLevel::thread, thread));
    EXPECT_EQ(owners.owner(TraceLevel::thread, thread), owners.owner(TraceLevel::task, thread / 4));
  }

  for (const int threads : threads_of_rank) EXPECT_NEAR(threads, 400, 12);
}

}  // namespace
}  // namespace headroom
