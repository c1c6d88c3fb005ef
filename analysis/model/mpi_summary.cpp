#include "analysis/model/mpi_summary.hpp"

#include <cmath>

namespace headroom {

std::string MpiSite::label() const {
  return call + (!source.empty() ? " at " + source : !function.empty() ? " in " + function : "");
}

void add_seconds(Spread& spread, int rank, double seconds) {
  constexpr int fraction_bits = 38;
  const double rounded = std::ldexp(std::round(std::ldexp(seconds, fraction_bits)), -fraction_bits);
  if (rounded != 0) spread.merge({1, rounded, rounded, rounded, rank});
}

void MpiSummary::merge(MpiSummary&& other) {
  for (const auto& [name, more] : other.sites) {
    Site& site = sites[name];
    site.calls += more.calls;
    site.sent_bytes += more.sent_bytes;
    site.time_s.merge(more.time_s);
    for (std::size_t kind = 0; kind < wait_kind_count; ++kind) site.waits_s[kind].merge(more.waits_s[kind]);
  }
  for (const auto& [name, more] : other.calls) {
    Call& call = calls[name];
    call.time_s.merge(more.time_s);
    call.ideal_wait_s.merge(more.ideal_wait_s);
    call.is_in_doubt |= more.is_in_doubt;
  }
  calling_threads += other.calling_threads;
  for (const auto& [number, more] : other.ranks) {
    for (const auto member : {&Rank::mpi_s, &Rank::wait_s, &Rank::delay_s, &Rank::critical_path_s})
      (ranks[number].*member).merge(more.*member);
  }
  matrix.merge(other.matrix);
  for (const auto& [pair, more] : other.matrix) matrix[pair] += more;
  for (std::size_t bits = 0; bits < sizes.size(); ++bits) sizes[bits] += other.sizes[bits];
  for (const auto& [function, more] : other.delays) {
    Delay& delay = delays[function];
    for (const auto member : {&Delay::short_s, &Delay::long_s, &Delay::cost_s, &Delay::excess_s})
      (delay.*member).merge(more.*member);
    for (const auto& [site, waiting] : more.waiting_s) delay.waiting_s[site].merge(waiting);
  }
  for (const auto& [function, more] : other.critical_path) critical_path[function].merge(more);
}

}  // namespace headroom
