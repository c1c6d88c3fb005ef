#include "analysis/mpi/collective_survey.hpp"

namespace headroom::efficiency {

void SeriesStarts::merge(const SeriesStarts& other) {
  for (const auto& [series, start] : other.starts) starts[series] = std::max(starts[series], start);
}

void CollectiveSurvey::merge(const CollectiveSurvey& other) {
  has_synchronous_sends |= other.has_synchronous_sends;
  for (const auto& [key, more] : other.series) {
    OfSeries& kept = series[key];
    kept.ranks.insert(more.ranks.begin(), more.ranks.end());
    kept.operations.resize(std::max(kept.operations.size(), more.operations.size()));
    for (std::size_t index = 0; const Operation& added : more.operations) {
      Operation& operation = kept.operations[index++];
      operation = {std::max(operation.latest_entry, added.latest_entry), std::min(operation.root, added.root),
                   operation.members + added.members};
    }
  }
}

OperationCounter::OperationCounter(const TraceLayout& layout, const MpiThread& thread, const CallTypes& types,
                                   const SeriesStarts& starts)
    : application_(layout.containing(TraceLevel::thread, thread.thread, TraceLevel::application)),
      has_start_(!thread.calls.empty() &&
                 types.all()[thread.calls.front().type].kind == CallKind::start_or_end),
      types_(types),
      starts_(starts) {}

std::optional<OperationCounter::Place> OperationCounter::next(const MpiCall& call) {
  using enum CallKind;
  const CallKind kind = types_.all()[call.type].kind;
  if (kind != barrier && kind != from_root && kind != collective && kind != start_or_end) return std::nullopt;
  const Series series{application_, call.communicator, kind == from_root ? collective : kind};
  std::uint32_t& count = counts_[series];
  if (count == 0 && !has_start_) {
    const auto start = starts_.starts.find(series);
    if (start != starts_.starts.end() && call.exit < start->second) return std::nullopt;
  }
  return Place{series, count++};
}

SeriesStarts find_series_starts(const TraceLayout& layout, const std::vector<MpiThread>& threads,
                                const CallTypes& types) {
  const SeriesStarts unknown;
  SeriesStarts found;
  for (const MpiThread& thread : threads) {
    OperationCounter counter(layout, thread, types, unknown);
    for (const MpiCall& call : thread.calls) {
      const auto place = counter.next(call);
      if (place && place->operation == 0 && place->series.kind == CallKind::barrier)
        found.merge({{{place->series, call.entry}}});
    }
  }
  return found;
}

CollectiveSurvey survey_collectives(const TraceLayout& layout, const std::vector<MpiThread>& threads,
                                    const CallTypes& types, const SeriesStarts& starts, int rank) {
  CollectiveSurvey survey;
  for (const CallType& type : types.all())
    survey.has_synchronous_sends |= type.kind == CallKind::synchronous_send;
  for (const MpiThread& thread : threads) {
    OperationCounter counter(layout, thread, types, starts);
    for (const MpiCall& call : thread.calls) {
      const auto place = counter.next(call);
      if (!place) continue;
      auto& [operations, ranks] = survey.series[place->series];
      ranks.insert(rank);
      if (operations.size() == place->operation) operations.emplace_back();
      Operation& operation = operations[place->operation];
      operation.latest_entry = std::max(operation.latest_entry, call.entry);
      if (call.is_root) operation.root = std::min(operation.root, {call.entry, thread.thread});
      operation.members += 1;
    }
  }
  return survey;
}

}  // namespace headroom::efficiency
