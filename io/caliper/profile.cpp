#include "io/caliper/profile.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "analysis/base/error.hpp"
#include "analysis/base/text.hpp"

namespace headroom::caliper {
namespace {

using Statistic = Column::Statistic;
using Subject = Column::Subject;
using Amounts = std::map<CallPathProfile::PathIndex, double>;

/// A path without a record of its own has nothing but its callees.
Amounts exclusive_amounts(const Amounts& inclusive, const CallPathProfile& profile) {
  Amounts callees;
  for (const auto& [path, amount] : inclusive) {
    CallPathProfile::PathIndex caller = profile.paths[path].parent;
    while (caller != CallPathProfile::root && !inclusive.contains(caller))
      caller = profile.paths[caller].parent;
    callees[caller] += amount;
  }
  Amounts exclusive = inclusive;
  for (auto& [path, amount] : exclusive) amount = exclusive_amount(amount, callees[path]);
  return exclusive;
}

class CaliConverter {
 public:
  CaliConverter(const Sums& sums, CallPathProfile& profile, RunInfo& info)
      : sums_(sums), profile_(profile), info_(info), is_used_(sums.columns.size()) {
    for (const auto& [cell, of_cell] : sums.cells) {
      for (const CellSums::Sum& sum : of_cell.sums) is_used_[sum.column] = true;
      if (cell.rank != Cell::no_rank) first_rank_ = std::min(first_rank_.value_or(cell.rank), cell.rank);
    }
    if (!first_rank_) first_rank_ = global_number("mpi.rank");
    const Texts version = split(sums.version, '.');
    has_old_timer_ =
        version.size() > 1 && std::pair(leading_number(version[0]), leading_number(version[1])) <
                                  std::pair(std::optional<std::int64_t>(2), std::optional<std::int64_t>(2));
  }

  void convert() {
    const std::optional<int> world_size = global_number("mpi.world.size");
    profile_.launched_ranks = std::max(world_size ? *world_size : global_number("jobsize").value_or(1), 1);
    if (!first_rank_ && profile_.launched_ranks > 1) profile_.summed_ranks = CallPathProfile::SummedRanks{};
    add_threads();
    if (const auto time = best_column([](const Column& column) { return column.subject == Subject::time; })) {
      add_time(*time);
      if (!first_rank_) add_spreads(*time);
    }
    add_gpu_time();
    add_counters();
  }

 private:
  std::optional<int> global_number(const std::string& name) const {
    const auto found = sums_.globals.find(name);
    if (found == sums_.globals.end()) return std::nullopt;
    const std::int64_t number = leading_number(found->second).value_or(-1);
    if (number < 0 || number >= CallPathProfile::most_ranks) {
      throw InputError("{}: expected a number below {} as the global {}, not '{:.40}'", profile_.source,
                       CallPathProfile::most_ranks, name, found->second);
    }
    return static_cast<int>(number);
  }

  /// Records from before MPI_Init have no rank yet.
  std::pair<int, std::uint64_t> thread_key(const Cell& cell) const {
    if (profile_.summed_ranks) return {};
    return {cell.rank == Cell::no_rank ? first_rank_.value_or(0) : cell.rank, cell.thread};
  }

  void add_threads() {
    for (const auto& [cell, of_cell] : sums_.cells) thread_of_key_[thread_key(cell)];
    if (thread_of_key_.empty()) thread_of_key_[thread_key({})];
    std::vector<CallPathProfile::Thread>& threads = profile_.threads;
    for (auto& [key, thread] : thread_of_key_) {
      thread = threads.size();
      const bool is_first = threads.empty() || threads.back().rank != key.first;
      threads.push_back({.rank = key.first, .number = is_first ? 0 : threads.back().number + 1});
    }
  }

  /// Sums come before means over ranks, and durations between events before those of whole visits, which miss
  /// the regions that never ended. Inclusive sums were rounded once, and exclusive ones once for each callee.
  std::optional<std::size_t> best_column(const auto& test) const {
    std::optional<std::size_t> best;
    const auto order = [&](std::size_t index) {
      const Column& column = sums_.columns[index];
      return std::tuple(column.statistic, column.base.starts_with("time.inclusive."), !column.is_inclusive,
                        column.unit.empty());
    };
    for (std::size_t index = 0; index < is_used_.size(); ++index) {
      const Column& column = sums_.columns[index];
      const bool is_total = column.statistic == Statistic::sum ||
                            (column.statistic == Statistic::mean && column.is_across_ranks() && !first_rank_);
      if (is_used_[index] && is_total && test(column) && (!best || order(index) < order(*best))) best = index;
    }
    return best;
  }

  double scale_of(const Column& column) const {
    return (column.subject == Subject::count ? 1 : column.seconds_per_value(has_old_timer_)) *
           (column.statistic == Statistic::mean ? profile_.launched_ranks : 1);
  }

  /// Exclusive, by thread.
  std::vector<Amounts> amounts_in(std::size_t index, std::optional<Cell::GpuWork> work = {}) const {
    const Column& column = sums_.columns[index];
    const double scale = scale_of(column);
    std::vector<Amounts> amounts(profile_.threads.size());
    for (const auto& [cell, of_cell] : sums_.cells) {
      const CellSums::Sum* sum = of_cell.find(index);
      if (sum && cell.gpu_work == work.value_or(cell.gpu_work))
        amounts[thread_of_key_.at(thread_key(cell))][cell.path] += scale * sum->amount;
    }
    for (Amounts& of_thread : amounts) {
      if (column.is_inclusive) of_thread = exclusive_amounts(of_thread, profile_);
    }
    return amounts;
  }

  void add_time(std::size_t column) {
    for (std::size_t thread = 0; const Amounts& seconds : amounts_in(column)) {
      for (const auto& [path, amount] : seconds) {
        profile_.add_value(profile_.threads[thread].time, path, amount);
        total_s_ += amount;
      }
      ++thread;
    }
  }

  std::optional<std::size_t> sibling_column(const Column& own, Statistic statistic) const {
    const auto found = std::ranges::find_if(sums_.columns, [&](const Column& column) {
      return column.statistic == statistic && column.operand == own.operand && own.is_across_ranks();
    });
    return found == sums_.columns.end() ? std::nullopt
                                        : std::optional<std::size_t>(found - sums_.columns.begin());
  }

  /// Least, most and mean are over the ranks that have the path.
  void add_spreads(std::size_t time) {
    const Column& column = sums_.columns[time];
    const auto least = sibling_column(column, Statistic::least);
    const auto most = sibling_column(column, Statistic::most);
    const auto mean = sibling_column(column, Statistic::mean);
    if (!least || !most || !mean) return;
    const double ranks = profile_.launched_ranks;
    CallPathProfile::SummedRanks summed{.are_inclusive = column.is_inclusive};
    std::set<CallPathProfile::PathIndex> seen;
    double longest_root_s = 0;
    for (const auto& [cell, of_cell] : sums_.cells) {
      if (!of_cell.find(time)) continue;
      const auto seconds = [&, &own = of_cell](std::size_t index) {
        const CellSums::Sum* sum = own.find(index);
        return sum && sum->records == 1 ? sum->amount * column.seconds_per_value(has_old_timer_) : absent;
      };
      const double sum_s = scale_of(column) * of_cell.find(time)->amount;
      if (!seen.insert(cell.path).second || is_absent(seconds(*least) + seconds(*most) + seconds(*mean))) {
        summed.spreads.erase(cell.path);
        continue;
      }
      // The values have six decimals, so only a clear gap shows that a rank is missing.
      const bool is_on_all_ranks = sum_s > (ranks - 0.5) * (seconds(*mean) - 1e-6);
      summed.spreads[cell.path] = {is_on_all_ranks ? static_cast<std::size_t>(ranks) : 1, sum_s,
                                   seconds(*least), seconds(*most), -1};
      if (column.is_inclusive && profile_.paths[cell.path].parent == CallPathProfile::root)
        longest_root_s = std::max(longest_root_s, seconds(*most));
    }
    // One region is the whole run, unless others of some weight follow it.
    if (longest_root_s > 0)
      info_.elapsed_s = longest_root_s >= 0.99 * total_s_ / ranks ? longest_root_s : total_s_ / ranks;
    if (profile_.summed_ranks) profile_.summed_ranks = std::move(summed);
  }

  void add_counter(const std::vector<Amounts>& amounts, const std::string& name, const std::string& unit,
                   CallPathProfile::Quantity quantity) {
    CallPathProfile::Values values;
    for (const Amounts& of_thread : amounts) {
      for (const auto& [path, amount] : of_thread) profile_.add_value(values, path, amount);
    }
    if (!values.empty()) profile_.add_counter(name, unit, quantity).values = std::move(values);
  }

  void add_gpu_time() {
    const auto column = best_column([](const Column& each) { return each.subject == Subject::gpu_time; });
    if (!column) return;
    using enum CallPathProfile::Quantity;
    add_counter(amounts_in(*column, Cell::GpuWork::kernel), "GPU kernels", "sec", gpu_kernel_s);
    add_counter(amounts_in(*column, Cell::GpuWork::copy), "GPU copies", "sec", gpu_copy_s);
    add_counter(amounts_in(*column, Cell::GpuWork::unknown), "GPU time", "sec", other);
  }

  /// One for each attribute that was measured, and for each quantity.
  void add_counters() {
    const auto identity = [](const Column& column) {
      return std::pair(column.quantity,
                       column.quantity == CallPathProfile::Quantity::other ? column.base : "");
    };
    for (std::size_t index = 0; index < is_used_.size(); ++index) {
      const Column& column = sums_.columns[index];
      if (column.subject != Subject::count) continue;
      if (best_column([&](const Column& other) { return identity(other) == identity(column); }) == index)
        add_counter(amounts_in(index), column.label, column.unit, column.quantity);
    }
  }

  const Sums& sums_;
  CallPathProfile& profile_;
  RunInfo& info_;
  std::vector<bool> is_used_;      ///< by column
  std::optional<int> first_rank_;  ///< none if the records have no ranks
  bool has_old_timer_ = false;
  std::map<std::pair<int, std::uint64_t>, std::size_t> thread_of_key_;
  double total_s_ = 0;
};

}  // namespace

void add_measurements(const Sums& sums, CallPathProfile& profile, RunInfo& info) {
  CaliConverter(sums, profile, info).convert();
}

}  // namespace headroom::caliper
