#include "analysis/mpi/mpi_tables.hpp"

#include <algorithm>

#include "analysis/mpi/factors.hpp"
#include "analysis/mpi/rows.hpp"
#include "analysis/runs/metrics.hpp"

namespace headroom {
namespace {

/// By WaitKind. With "_s", each is the name of a metric.
constexpr std::array<std::string_view, wait_kind_count> wait_names{
    "late_sender",  "late_receiver",  "wait_barrier", "wait_nxn",
    "early_reduce", "late_broadcast", "wait_other"};

double total_of(const Spread& spread) { return static_cast<double>(spread.sum); }

template <class Row>
void add_longest_first(Tables& tables, std::vector<Row> rows, double Row::* time) {
  std::ranges::stable_sort(rows, std::greater{}, [&](const Row& row) { return or_zero(row.*time); });
  if (!rows.empty()) tables.add(rows);
}

class MpiTabulator {
 public:
  MpiTabulator(const std::string& run, const std::string& doubt, const MpiSummary& summary)
      : run_(run),
        summary_(summary),
        causes_gap_(summary.waits_gap.empty() ? summary.messages_gap : summary.waits_gap),
        metrics_(run, doubt) {}

  Tables tables() && {
    efficiency::add_factors(summary_.use, metrics_);
    if (!summary_.sites.empty()) {
      add_calls();
      add_sites();
      add_ranks();
      add_waits();
      if (summary_.has_messages) add_messages();
      add_delays();
      add_critical_path();
    }
    tables_.add(metrics_.table());
    return std::move(tables_);
  }

 private:
  std::optional<std::int64_t> known_calls(std::uint64_t calls) const {
    return summary_.has_counts ? std::optional(static_cast<std::int64_t>(calls)) : std::nullopt;
  }
  std::optional<std::int64_t> known_bytes(std::uint64_t bytes) const {
    return summary_.has_bytes ? std::optional(static_cast<std::int64_t>(bytes)) : std::nullopt;
  }
  /// 1, or absent if the records leave the call's time in doubt.
  double certainty_of(const std::string& call) const {
    return summary_.calls.at(call).is_in_doubt ? absent : 1;
  }
  double threads() const { return as_real(summary_.calling_threads); }

  void add_calls() {
    std::vector<MpiCallRow> rows;
    for (const auto& [name, call] : summary_.calls) {
      MpiSummary::Site all;
      const MpiSite* caller = nullptr;
      for (auto site = summary_.sites.lower_bound({name}); site != summary_.sites.end(); ++site) {
        if (site->first.call != name) break;
        all.calls += site->second.calls;
        all.sent_bytes += site->second.sent_bytes;
        if (caller && site->second.time_s.sum <= all.time_s.sum) continue;
        caller = &site->first;
        all.time_s = site->second.time_s;
      }
      if (!caller) continue;
      const std::string place = caller->function +
                                (caller->function.empty() || caller->source.empty() ? "" : ", ") +
                                caller->source;
      const double known = certainty_of(name);
      const double mean_s = known * total_of(call.time_s) / threads();
      const bool is_replayed = summary_.use.replay_gap.empty() && !is_absent(summary_.use.ideal_s);
      rows.push_back(
          {.run = run_,
           .call = name,
           .calls = known_calls(all.calls),
           .mean_s = mean_s,
           .time_pct = 100 * mean_s / summary_.elapsed_s,
           .ideal_wait_s = is_replayed ? total_of(call.ideal_wait_s) / threads() : absent,
           .longest_s = known * call.time_s.most,
           .longest_rank = call.time_s.known_worst_rank(),
           .caller = place,
           .caller_pct = place.empty() ? absent : known * 100 * total_of(all.time_s) / total_of(call.time_s),
           .sent_bytes = known_bytes(all.sent_bytes)});
    }
    add_longest_first(tables_, std::move(rows), &MpiCallRow::mean_s);
  }

  void add_sites() {
    std::vector<MpiSiteRow> rows;
    for (const auto& [name, site] : summary_.sites) {
      const double known = certainty_of(name.call);
      double wait_s = causes_gap_.empty() ? 0 : absent;
      for (const Spread& wait : site.waits_s) wait_s += total_of(wait);
      rows.push_back({.run = run_,
                      .call = name.call,
                      .function = name.function,
                      .source = name.source,
                      .calls = known_calls(site.calls),
                      .time_s = known * total_of(site.time_s),
                      .sent_bytes = known_bytes(site.sent_bytes),
                      .wait_s = wait_s,
                      .mean_s = known * total_of(site.time_s) / threads(),
                      .longest_s = known * site.time_s.most,
                      .longest_rank = site.time_s.known_worst_rank(),
                      .threads = static_cast<std::int64_t>(site.time_s.ranks)});
    }
    add_longest_first(tables_, std::move(rows), &MpiSiteRow::time_s);
  }

  void add_ranks() {
    const auto if_known = [&](const Spread& spread, bool is_there) {
      return is_there && causes_gap_.empty() ? total_of(spread) : absent;
    };
    std::vector<MpiRankRow> rows;
    rows.reserve(summary_.ranks.size());
    for (const auto& [number, rank] : summary_.ranks) {
      rows.push_back({.run = run_,
                      .rank = number,
                      .mpi_s = summary_.use.mpi_gap.empty() ? total_of(rank.mpi_s) : absent,
                      .wait_s = if_known(rank.wait_s, true),
                      .delay_s = if_known(rank.delay_s, true),
                      .critical_path_s = if_known(rank.critical_path_s, !summary_.critical_path.empty())});
    }
    if (!rows.empty()) tables_.add(rows);
  }

  void add_waits() {
    std::vector<WaitStateRow> rows;
    for (std::size_t kind = 0; kind < wait_kind_count; ++kind) {
      const bool is_of_messages = kind <= static_cast<std::size_t>(WaitKind::late_receiver);
      const std::string& gap = is_of_messages ? causes_gap_ : summary_.waits_gap;
      double all_s = 0;
      for (const auto& [name, site] : summary_.sites) {
        const Spread& wait = site.waits_s[kind];
        if (wait.ranks == 0 || !gap.empty()) continue;
        all_s += total_of(wait);
        rows.push_back({run_, std::string(wait_names[kind]), name.call, name.function, name.source,
                        total_of(wait), static_cast<std::int64_t>(wait.ranks), wait.most, wait.worst_rank});
      }
      metrics_.add(metric_named(std::string(wait_names[kind]) + "_s"), all_s, gap);
    }
    metrics_.add("mpi_analysed_pct", summary_.analysed_pct, summary_.waits_gap);
    add_longest_first(tables_, std::move(rows), &WaitStateRow::wait_s);
  }

  void add_messages() {
    Traffic all;
    std::vector<MpiPairRow> pairs;
    pairs.reserve(summary_.matrix.size());
    for (const auto& [ranks, traffic] : summary_.matrix) {
      all += traffic;
      pairs.push_back({run_, ranks.first, ranks.second, traffic.messages, traffic.bytes});
    }
    metrics_.add("messages", as_real(all.messages));
    metrics_.add("message_bytes", as_real(all.bytes));
    if (pairs.empty()) return;
    tables_.add(pairs);
    std::vector<MessageSizeRow> sizes;
    for (std::size_t bits = 0; bits + 1 < summary_.sizes.size(); ++bits) {
      const Traffic& traffic = summary_.sizes[bits];
      const std::uint64_t limit = std::uint64_t{1} << bits;
      if (traffic.messages > 0)
        sizes.push_back({run_, limit / 2, limit - 1, traffic.messages, traffic.bytes});
    }
    tables_.add(sizes);
  }

  void add_delays() {
    if (!causes_gap_.empty()) return;
    std::vector<DelayRow> rows;
    for (const auto& [function, delay] : summary_.delays) {
      if (delay.cost_s.ranks == 0) continue;
      DelayRow& row =
          rows.emplace_back(DelayRow{.run = run_,
                                     .function = function,
                                     .cost_s = total_of(delay.cost_s),
                                     .short_s = total_of(delay.short_s),
                                     .long_s = total_of(delay.long_s),
                                     .ranks = static_cast<std::int64_t>(delay.cost_s.ranks),
                                     .worst_rank = delay.cost_s.worst_rank,
                                     .worst_rank_pct = 100 * delay.cost_s.most / total_of(delay.cost_s),
                                     .excess_s = delay.excess_s.ranks > 0 ? delay.excess_s.most : absent});
      const auto longest =
          std::ranges::max_element(delay.waiting_s, {}, [](const auto& entry) { return entry.second.sum; });
      if (longest == delay.waiting_s.end()) continue;
      row.waiting_site = longest->first.label();
    }
    add_longest_first(tables_, std::move(rows), &DelayRow::cost_s);
  }

  void add_critical_path() {
    double length_s = 0;
    for (const auto& [function, time] : summary_.critical_path) length_s += total_of(time);
    if (causes_gap_.empty() && length_s == 0) return;
    metrics_.add("critical_path_s", length_s, causes_gap_);
    if (!causes_gap_.empty()) return;
    std::vector<CriticalPathRow> rows;
    for (const auto& [function, time] : summary_.critical_path) {
      if (time.ranks > 0)
        rows.push_back({run_, function, total_of(time), 100 * total_of(time) / length_s, time.worst_rank});
    }
    add_longest_first(tables_, std::move(rows), &CriticalPathRow::self_s);
  }

  const std::string& run_;
  const MpiSummary& summary_;
  const std::string& causes_gap_;  ///< for all that needs every wait
  MetricRows metrics_;
  Tables tables_;
};

}  // namespace

Tables mpi_tables(const std::string& run, const std::string& doubt, const MpiSummary& summary) {
  return MpiTabulator(run, doubt, summary).tables();
}

}  // namespace headroom
