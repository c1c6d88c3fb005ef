#include "analysis/mpi/delays.hpp"

#include <cmath>
#include <tuple>

#include "analysis/mpi/wait_graph.hpp"

namespace headroom {
namespace {

/// Terms are rounded to a quarter of a picosecond, which makes the sum the same in any order.
class ExactSeconds {
 public:
  void operator+=(double seconds) { units_ += std::rint(seconds * units_per_s); }
  double value() const { return static_cast<double>(units_) / units_per_s; }

 private:
  static constexpr double units_per_s = 0x1p42;
  long double units_ = 0;
};

/// A wait on its way to its cause. Its location's times by place travel beside it.
struct Complaint {
  ObjectIndex location = 0;
  std::uint32_t index = 0;
  std::uint32_t site = 0;
  std::uint32_t place_count = 0;
  Wait wait;
  double weight = 1;
  double passed_cost = 0;
};

struct KeyedTime {
  std::uint64_t key = 0;
  double time = 0;
};

/// What one location costs the others.
struct LocationCosts {
  std::unordered_map<std::uint64_t, ExactSeconds> short_s;  ///< by its place above the waiter's site
  std::unordered_map<PlaceId, ExactSeconds> long_s;
  std::unordered_map<std::uint64_t, ExactSeconds>
      by_waiter_s;  ///< the first again, by its place above the waiter
};

class DelayTracer {
 public:
  explicit DelayTracer(RunCourses& courses)
      : all_(courses),
        run_(courses.run),
        team_(run_.team),
        own_times_(courses.places),
        cause_times_(courses.places),
        complaints_(team_.size()),
        their_times_(team_.size()),
        costs_(courses.courses.size()),
        graph_(wait_counts()) {}

  void trace_short_term() {
    std::size_t count = 0;
    for (const Course& course : all_.courses) count += course.waits.size();
    const std::size_t rounds = team_.rounds_for(count);
    for (std::size_t round = 0; round < rounds; ++round) {
      for (Course& course : all_.courses) {
        for (auto [index, end] = share_of_round(course.waits.size(), round, rounds); index < end; ++index)
          complain(course, static_cast<std::uint32_t>(index), 0);
      }
      std::vector<WaitLink> links;
      hear_complaints([&](const Complaint& complaint, const WaitLink& link) {
        links.push_back(link);
        if (link.share == 0) return;
        LocationCosts& costs = costs_[run_.slots[link.cause]];
        for (const auto& [place, excess] : excesses_) {
          const double cost_s = all_.seconds(link.share * excess);
          costs.short_s[std::uint64_t{place} << 32 | complaint.site] += cost_s;
          costs.by_waiter_s[std::uint64_t{place} << 32 | link.location] += cost_s;
        }
      });
      for (const WaitLink& link : team_.to_root(std::move(links))) graph_.add(link);
    }
  }

  void trace_long_term() {
    const std::vector<PassedCost> passed = to_owners(graph_.passed_costs());
    const std::size_t rounds = team_.rounds_for(passed.size());
    for (std::size_t round = 0; round < rounds; ++round) {
      for (auto [index, end] = share_of_round(passed.size(), round, rounds); index < end; ++index)
        complain(course_of(passed[index].location), passed[index].index, passed[index].cost);
      hear_complaints([&](const Complaint& complaint, const WaitLink& link) {
        for (const auto& [place, excess] : excesses_)
          costs_[run_.slots[link.cause]].long_s[place] +=
              all_.seconds(complaint.passed_cost * excess / link.delay);
      });
    }
  }

  void add_costs(MpiSummary& summary) const {
    struct Function {
      ExactSeconds short_s, long_s;
      std::map<std::uint32_t, ExactSeconds> by_site_s, by_waiter_s;
    };
    std::map<std::string, Function> functions;
    for (std::size_t slot = 0; slot < costs_.size(); ++slot) {
      const LocationCosts& costs = costs_[slot];
      for (const auto& [key, cost] : costs.short_s) {
        Function& function = functions[all_.places[static_cast<PlaceId>(key >> 32)].name];
        function.short_s += cost.value();
        function.by_site_s[static_cast<std::uint32_t>(key)] += cost.value();
      }
      for (const auto& [place, cost] : costs.long_s)
        functions[all_.places[place].name].long_s += cost.value();
      for (const auto& [key, cost] : costs.by_waiter_s)
        functions[all_.places[static_cast<PlaceId>(key >> 32)].name]
            .by_waiter_s[static_cast<std::uint32_t>(key)] += cost.value();
      const int task = run_.facts[all_.courses[slot].index].task;
      // A task's threads count as one, where they are sure to have one owner.
      if (!run_.traits.may_lack_start && slot + 1 < costs_.size() &&
          run_.facts[all_.courses[slot + 1].index].task == task)
        continue;
      for (const auto& [name, function] : std::exchange(functions, {})) {
        MpiSummary::Delay& delay = summary.delays[name];
        const double short_s = function.short_s.value();
        add_seconds(delay.short_s, task, short_s);
        add_seconds(delay.long_s, task, function.long_s.value());
        for (Spread* spread : {&delay.cost_s, &summary.ranks[task].delay_s})
          add_seconds(*spread, task, short_s + function.long_s.value());
        double excess_s = 0;
        for (const auto& [waiter, cost] : function.by_waiter_s) excess_s = std::max(excess_s, cost.value());
        add_seconds(delay.excess_s, task, excess_s);
        for (const auto& [site, cost] : function.by_site_s)
          add_seconds(delay.waiting_s[all_.sites[site]], task, cost.value());
      }
    }
  }

  /// Where calls were left out, the known parts of the path stand for the whole.
  void add_critical_path(MpiSummary& summary) {
    std::vector<PathStretch> path = walk_critical_path();
    const double length =
        as_real(team_.sum(path.empty() ? 0 : path.front().during.end - path.back().during.begin));
    path = to_owners(path);
    std::ranges::stable_sort(path, {}, &PathStretch::location);
    std::map<std::pair<ObjectIndex, std::string>, ExactSeconds> times_s;
    for (auto stretch = path.begin(); stretch != path.end(); ++stretch) {
      course_of(stretch->location).add_work(stretch->during, own_times_, true);
      if (stretch + 1 != path.end() && stretch[1].location == stretch->location) continue;
      for (const auto& [key, place, time] : own_times_.take())
        times_s[{stretch->location, all_.places[place].name}] += all_.seconds(time);
    }
    ExactSeconds own_s;
    for (const auto& [where, time] : times_s) own_s += time.value();
    ExactSeconds known_s;
    for (const double each_s : team_.everywhere(std::vector{own_s.value()})) known_s += each_s;
    const double scale = all_.is_thinned && known_s.value() > 0
                             ? all_.seconds(std::fdim(length, as_real(all_.paused))) / known_s.value()
                             : 1;
    for (const auto& [where, time] : times_s) {
      const int task = run_.facts[where.first].task;
      for (Spread* spread : {&summary.critical_path[where.second], &summary.ranks[task].critical_path_s})
        add_seconds(*spread, task, scale * time.value());
    }
  }

 private:
  Course& course_of(ObjectIndex location) { return all_.courses[run_.slots[location]]; }

  template <class Item>
  std::vector<Item> to_owners(const std::vector<Item>& items) const {
    Team::Outbox<Item> outbox(team_.size());
    for (const Item& item : items) outbox[run_.owner(item.location)].push_back(item);
    return team_.deliver(outbox);
  }

  /// On the root, by location.
  std::vector<std::uint32_t> wait_counts() const {
    std::vector<std::array<std::uint32_t, 2>> own;
    own.reserve(all_.courses.size());
    for (const Course& course : all_.courses)
      own.push_back({course.index, static_cast<std::uint32_t>(course.waits.size())});
    std::vector<std::uint32_t> counts(team_.rank() == 0 ? run_.facts.size() : 0);
    for (const auto [location, count] : team_.to_root(std::move(own))) counts[location] = count;
    return counts;
  }

  /// Only the root gets it.
  std::vector<PathStretch> walk_critical_path() const {
    const std::vector<PathEnds> ends = team_.to_root(all_.ends);
    if (ends.empty()) return {};
    std::vector<TraceTime> starts(run_.facts.size());
    for (const PathEnds& each : ends) starts[each.location] = each.span.begin;
    const PathEnds last = std::ranges::max(ends, {}, [](const PathEnds& each) {
      return std::tuple(each.ends_mpi, each.span.end, ~each.location);
    });
    return graph_.critical_path(last.location, last.span.end, starts);
  }

  void complain(Course& course, std::uint32_t index, double passed_cost) {
    const Wait& wait = course.waits[index];
    const int owner = run_.owner(wait.cause.location);
    if (!wait.is_fork())
      course.add_work({course.in_step_since({course.index, wait.call, wait.enter}, wait.cause.location, run_),
                       wait.enter},
                      own_times_);
    const std::span<const PlaceTimes::Entry> times = own_times_.take(wait.call == no_call);
    for (const PlaceTimes::Entry& entry : times) their_times_[owner].push_back({entry.key, entry.time});
    const Course::Placed& placed = course.placed_waits[index];
    complaints_[owner].push_back({course.index, index, placed.site, static_cast<std::uint32_t>(times.size()),
                                  wait, placed.weight, passed_cost});
  }

  /// Collective. Calls `visit(complaint, link)` for those that came, with `excesses_` set.
  void hear_complaints(auto visit) {
    const std::vector<KeyedTime> all_times = team_.deliver(their_times_);
    auto their = all_times.begin();
    for (const Complaint& complaint : team_.deliver(complaints_)) {
      const Wait& wait = complaint.wait;
      const auto their_end = their + complaint.place_count;
      excesses_.clear();
      look_at_cause(wait, complaint.location);
      double delay = cause_.waited;
      for (const auto& [key, place, time] : cause_.times) {
        while (their != their_end && their->key < key) ++their;
        const double excess = their != their_end && their->key == key ? time - their->time : time;
        if (excess <= 0) continue;
        excesses_.emplace_back(place, excess);
        delay += excess;
      }
      their = their_end;
      const double share = delay == 0 ? 0 : as_real(wait.length) / delay;
      visit(complaint,
            WaitLink{complaint.location, complaint.index, wait.cause.location, cause_.waits.first,
                     cause_.waits.second, wait.enter, wait.leave, wait.length, wait.cause.enter, delay,
                     complaint.weight * (wait.is_of_message() ? std::min(share, 1.0) : share)});
    }
  }

  void look_at_cause(const Wait& wait, ObjectIndex waiter) {
    const CallOf& cause = wait.cause;
    Course& course = course_of(cause.location);
    const TraceTime since = wait.is_fork() ? cause.enter : course.in_step_since(cause, waiter, run_);
    const std::tuple stretch(cause.location, since, cause.enter);
    if (stretch == cause_.stretch) return;
    cause_ = {stretch, course.add_work({since, cause.enter}, cause_times_),
              cause_times_.take(wait.call == no_call)};
    for (std::uint32_t index = cause_.waits.first; index < cause_.waits.second; ++index)
      cause_.waited += as_real(course.waits[index].length);
  }

  RunCourses& all_;
  const LinkedRun& run_;
  const Team& team_;
  PlaceTimes own_times_, cause_times_;
  Team::Outbox<Complaint> complaints_;
  Team::Outbox<KeyedTime> their_times_;
  /// The one that was looked at last. Many often wait for the same.
  struct {
    std::tuple<ObjectIndex, TraceTime, TraceTime> stretch{no_object, 0, 0};
    std::pair<std::uint32_t, std::uint32_t> waits;
    std::span<const PlaceTimes::Entry> times;
    double waited = 0;
  } cause_;
  std::vector<std::pair<PlaceId, double>> excesses_;
  std::vector<LocationCosts> costs_;  ///< by slot
  WaitGraph graph_;                   ///< empty but on the root
};

}  // namespace

void add_delays_and_critical_path(RunCourses& run, MpiSummary& summary) {
  DelayTracer tracer(run);
  tracer.trace_short_term();
  tracer.trace_long_term();
  tracer.add_costs(summary);
  tracer.add_critical_path(summary);
}

}  // namespace headroom
