#include "analysis/views/view_rows.hpp"

#include <cstring>
#include <numeric>

namespace headroom::views {
namespace {

// A message between ranks is a series of lists of plain items, each behind its object and its length.

struct ListHead {
  std::uint64_t object;
  std::uint64_t count;
};

template <class Item>
void put_list(std::string& message, ObjectIndex object, const std::vector<Item>& items) {
  const ListHead head{object, items.size()};
  message.append(reinterpret_cast<const char*>(&head), sizeof head);
  message.append(reinterpret_cast<const char*>(items.data()), items.size() * sizeof(Item));
}

template <class Item>
void take_lists(std::vector<std::string> messages, auto take) {
  for (std::string& held : messages) {
    const std::string message = std::move(held);
    for (std::size_t at = 0; at < message.size();) {
      ListHead head{};
      std::memcpy(&head, &message[at], sizeof head);
      std::vector<Item> items(head.count);
      std::memcpy(items.data(), &message[at + sizeof head], head.count * sizeof(Item));
      at += sizeof head + head.count * sizeof(Item);
      take(static_cast<ObjectIndex>(head.object), std::move(items));
    }
  }
}

void apply_composes(const Stage& stage, Steps& steps) {
  for (const auto& compose : stage.composes) compose.function->apply(steps, compose.parameters, stage.scale);
}

ThreadInput thread_input(const Stage& stage, const Trace& trace, ObjectIndex thread) {
  const auto& source = std::get<Stage::FromRecords>(stage.source);
  return {trace, thread, source.filter, source.parameters, stage.scale};
}

}  // namespace

ViewRows::ViewRows(const ViewPlan& plan, const Trace& trace, RankShare share)
    : stages_(plan.stages()),
      trace_(trace),
      share_(std::move(share)),
      owners_(trace.layout, share_.rank_count),
      rows_(stages_.size()) {
  const bool counts_messages = plan.statistic() && plan.statistic()->counts_messages();
  if (counts_messages && !plan.plane_window()) return;  // no row plays a part
  for (std::size_t stage = 0; stage < stages_.size(); ++stage) {
    if (std::holds_alternative<Stage::FromThreads>(stages_[stage].source)) {
      share_cpu_marks(stage);
    } else {
      for (const std::size_t input : stages_[stage].inputs) share_rows(input, stages_[stage].level);
    }
  }
  if (plan.data_window()) share_rows(plan.data_window()->stage, plan.window().level);
  if (plan.plane_window()) {
    share_rows(plan.plane_window()->stage, counts_messages ? TraceLevel::thread : plan.window().level);
  }
}

ViewRows::RowPointer ViewRows::stage_row(std::size_t stage, ObjectIndex object) {
  StageRows& rows = rows_[stage];
  if (!owns(stages_[stage].level, object)) return rows.received.at(object);
  if (rows.last_object != object) {
    rows.last_row.reset();
    Steps steps = compute(stage, object);
    apply_composes(stages_[stage], steps);
    rows.last_row = std::make_shared<const Steps>(std::move(steps));
    rows.last_object = object;
  }
  return rows.last_row;
}

Steps ViewRows::compute(std::size_t index, ObjectIndex object) {
  const Stage& stage = stages_[index];
  if (const auto* cpu = std::get_if<Stage::FromThreads>(&stage.source)) {
    return cpu_row(rows_[index].cpu_marks[object], *cpu, static_cast<double>(trace_.end()));
  }
  if (std::holds_alternative<Stage::FromChildren>(stage.source)) return from_children(stage, object);
  if (std::holds_alternative<Stage::FromOperands>(stage.source)) return from_operands(stage, object);
  return from_records(stage, object, nullptr);
}

Steps ViewRows::from_records(const Stage& stage, ObjectIndex thread,
                             std::vector<RecordMark>* triggers) const {
  StepWriter steps(trace_, triggers);
  std::get<Stage::FromRecords>(stage.source)
      .function->code.evaluate(thread_input(stage, trace_, thread), steps);
  return std::move(steps).finish();
}

Steps ViewRows::from_children(const Stage& stage, ObjectIndex object) {
  std::vector<RowPointer> held;
  std::vector<const Steps*> children;
  for (const ObjectIndex child : trace_.layout.within(stage.level, object, level_below(stage.level))) {
    children.push_back(held.emplace_back(stage_row(stage.inputs[0], child)).get());
  }
  if (children.empty()) return {{0, 0}, {static_cast<double>(trace_.end()), 0}};  // a node without CPUs
  const auto& source = std::get<Stage::FromChildren>(stage.source);
  return source.function->merge(children, source.parameters);
}

Steps ViewRows::from_operands(const Stage& stage, ObjectIndex object) {
  const auto& source = std::get<Stage::FromOperands>(stage.source);
  std::array<RowPointer, 2> rows;
  for (std::size_t operand = 0; operand < rows.size(); ++operand) {
    const std::size_t input = stage.inputs[operand];
    rows[operand] = stage_row(input, trace_.layout.containing(stage.level, object, stages_[input].level));
    if (const int shift = source.shifts[operand]; shift != 0) {
      rows[operand] = std::make_shared<const Steps>(shifted(*rows[operand], shift));
    }
  }
  return source.function->combine({*rows[0], source.factors[0]}, {*rows[1], source.factors[1]});
}

/// The other ranks whose objects of the level `users` hold, or lie in, `object`. Any thread may use a
/// resource.
std::vector<int> ViewRows::ranks_using(TraceLevel level, ObjectIndex object, TraceLevel users) const {
  std::vector<int> ranks;
  if (is_resource_level(level) != is_resource_level(users)) {
    ranks.resize(share_.rank_count);
    std::iota(ranks.begin(), ranks.end(), 0);
  } else if (users > level) {
    ranks.push_back(owner(users, trace_.layout.containing(level, object, users)));
  } else {
    for (const ObjectIndex user : trace_.layout.within(level, object, users))
      ranks.push_back(owner(users, user));
    std::ranges::sort(ranks);
    ranks.erase(std::ranges::unique(ranks).begin(), ranks.end());
  }
  std::erase(ranks, share_.rank);
  return ranks;
}

void ViewRows::share_rows(std::size_t stage, TraceLevel users) {
  const TraceLevel level = stages_[stage].level;
  if (share_.rank_count == 1 || level == users) return;
  std::vector<std::string> messages(share_.rank_count);
  for (const ObjectIndex object : trace_.layout.objects(level)) {
    if (!owns(level, object)) continue;
    for (const int rank : ranks_using(level, object, users))
      put_list(messages[rank], object, *stage_row(stage, object));
  }
  take_lists<Step>(share_.exchange(std::move(messages)), [&](ObjectIndex object, Steps steps) {
    rows_[stage].received[object] = std::make_shared<const Steps>(std::move(steps));
  });
}

void ViewRows::share_cpu_marks(std::size_t stage) {
  const Stage& threads = stages_[stages_[stage].inputs[0]];
  MarksByCpu& marks = rows_[stage].cpu_marks;
  for (const ObjectIndex thread : trace_.layout.objects(TraceLevel::thread)) {
    if (!owns(TraceLevel::thread, thread)) continue;
    std::vector<RecordMark> triggers;
    Steps steps = from_records(threads, thread, &triggers);
    apply_composes(threads, steps);
    add_cpu_marks(thread_input(threads, trace_, thread),
                  *std::get<Stage::FromRecords>(threads.source).function, steps, triggers, marks);
  }
  if (share_.rank_count == 1) return;
  std::vector<std::string> messages(share_.rank_count);
  std::erase_if(marks, [&](const auto& of_cpu) {
    const int rank = owner(TraceLevel::cpu, of_cpu.first);
    if (rank != share_.rank) put_list(messages[rank], of_cpu.first, of_cpu.second);
    return rank != share_.rank;
  });
  take_lists<CpuMark>(share_.exchange(std::move(messages)),
                      [&](ObjectIndex cpu, const std::vector<CpuMark>& more) {
                        marks[cpu].insert(marks[cpu].end(), more.begin(), more.end());
                      });
}

}  // namespace headroom::views
