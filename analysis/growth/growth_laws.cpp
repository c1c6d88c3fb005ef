#include "analysis/growth/growth_laws.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

namespace headroom {
namespace {

struct PowerTerm {
  const char* name;
  double exponent, prior;
  double (*at)(double ranks);
};

constexpr PowerTerm power_terms[] = {
    {"log(p)/p", -1, 0.1, [](double p) { return std::log2(p) / p; }},
    {"(p - 1)/p^2", -1, 0.2, [](double p) { return (p - 1) / (p * p); }},
    {"p^(-2/3)", -2.0 / 3, 0.3, [](double p) { return 1 / std::cbrt(p * p); }},
    {"p^(-1/2)", -0.5, 0.3, [](double p) { return 1 / std::sqrt(p); }},
    {"p^(-1/3)", -1.0 / 3, 0.3, [](double p) { return 1 / std::cbrt(p); }},
    {"(1 - 1/p)", 0, 0.5, [](double p) { return 1 - 1 / p; }},
    {"(1 - p^(-1/3))", 0, 0.1, [](double p) { return 1 - 1 / std::cbrt(p); }},
    {"log(p)", 0, 0.2, [](double p) { return std::log2(p); }},
    {"p^(1/3)", 1.0 / 3, 0.1, [](double p) { return std::cbrt(p); }},
    {"p^(1/2)", 0.5, 0.2, [](double p) { return std::sqrt(p); }},
    {"p", 1, 1, [](double p) { return p; }},
    {"p log(p)", 1, 0.1, [](double p) { return p * std::log2(p); }},
    {"p^2", 2, 0.1, [](double p) { return p * p; }},
};

class LibraryBuilder {
 public:
  LibraryBuilder(const Integers& ranks, const LawSetting& setting) : ranks_(ranks), setting_(setting) {
    for (const std::int64_t count : ranks) library_.ranks.push_back(as_real(count));
  }

  LawLibrary build() && {
    constexpr double ideal_prior = 10;
    const double share_prior = setting_.is_size && !setting_.is_weak ? 1 : 0.05;
    constant_ = add_power("", 0, [](double) { return 1.0; });
    const std::size_t share = add_power("1/p", -1, [](double p) { return 1 / p; });
    others_ = add_power("(p - 1)", 1, [](double p) { return p - 1; });
    add_law({constant_}, ideal_prior);
    add_law({share}, ideal_prior * share_prior);
    add_law({constant_, share}, ideal_prior * share_prior * further_term);
    const auto add_laws_of = [&](std::size_t term, double prior) {
      add_law({term}, prior);
      add_law({constant_, term}, prior * further_term);
      add_law({share, term}, prior * further_term * share_prior);
      add_law({constant_, share, term}, prior * further_term * further_term * share_prior);
    };
    add_laws_of(others_, 0.5);
    for (const PowerTerm& term : power_terms) {
      // These rise as the partners of a halo or a tree do.
      const bool is_like_halo = term.exponent == 0 && setting_.halo_prior > 0;
      add_laws_of(add_power(term.name, term.exponent, term.at),
                  term.prior * (is_like_halo ? setting_.halo_prior : 1));
    }
    for (int dimensions = 1; setting_.halo_prior > 0 && dimensions <= most_grid_dimensions; ++dimensions) {
      for (const GridEnds ends : {GridEnds::open, GridEnds::distinct, GridEnds::wrapped, GridEnds::always}) {
        add_halos(dimensions, ends, PartSize::fixed);
        if (setting_.is_size && !setting_.is_weak) add_halos(dimensions, ends, PartSize::shrinking);
      }
    }
    return std::move(library_);
  }

 private:
  static constexpr double further_term = 0.5;

  std::size_t add_term(std::string name, double exponent, const auto& at) {
    GrowthTerm& term = library_.terms.emplace_back(GrowthTerm{std::move(name), exponent});
    for (const std::int64_t count : ranks_) term.values.push_back(at(count));
    return library_.terms.size() - 1;
  }

  std::size_t add_power(const char* name, double exponent, double (*at)(double)) {
    return add_term(name, exponent, [&](std::int64_t count) { return at(as_real(count)); });
  }

  void add_law(std::vector<std::size_t> terms, double prior) {
    if (!setting_.has_constant || terms.front() == constant_)
      library_.laws.push_back({std::move(terms), prior});
  }

  double prior_of_halo(int dimensions, GridEnds ends, PartSize size) const {
    const GridShape& seen = setting_.grid;
    const bool has_other_ends = seen.is_periodic && *seen.is_periodic == (ends == GridEnds::open);
    const bool should_shrink = setting_.is_size && !setting_.is_weak;
    return setting_.halo_prior *
           (seen.dimensions == 0            ? 0.3
            : seen.dimensions == dimensions ? 1
                                            : 0.01) *
           (has_other_ends ? 0.05 : 1) * (should_shrink && size == PartSize::fixed ? 0.2 : 1);
  }

  void add_halos(int dimensions, GridEnds ends, PartSize size) {
    // A rank that always has all its neighbours follows the constant.
    if (ends == GridEnds::always && (size == PartSize::fixed || dimensions == 1)) return;
    if (size == PartSize::shrinking && dimensions == 1) return;
    constexpr std::array end_names{"open", "distinct", "wrapped", "always"};
    const std::string grid = fmt::format("{}D, {}{}", dimensions, end_names[static_cast<std::size_t>(ends)],
                                         size == PartSize::shrinking ? ", shrinking" : "");
    const double prior = prior_of_halo(dimensions, ends, size);
    const auto add_halo = [&](std::string name, double own_prior, const auto& of_grid) {
      const std::size_t term = add_term(
          std::move(name), 0, [&](std::int64_t count) { return of_grid(balanced_grid(count, dimensions)); });
      add_law({term}, own_prior);
      add_law({constant_, term}, own_prior * further_term);
      add_law({term, others_}, own_prior * further_term * 0.1);
      return term;
    };
    const auto add_width = [&](std::string name, double width) {
      return add_halo(std::move(name), prior,
                      [&](const Integers& axes) { return halo_volume(axes, width, ends, size); });
    };
    std::size_t thinner = add_width(fmt::format("faces({})", grid), 0);
    if (dimensions == 1) return;
    for (const double width : {1.0 / 16, 1.0 / 4, 1.0}) {
      const std::size_t term = add_width(fmt::format("halo({}, {})", grid, width), width);
      add_law({std::exchange(thinner, term), term}, prior * further_term);
    }
    for (std::size_t axis = 0; axis < static_cast<std::size_t>(dimensions); ++axis) {
      add_halo(fmt::format("faces({}, axis {})", grid, axis + 1), prior * further_term,
               [&](const Integers& axes) { return face_area(axes, axis, ends, size); });
    }
    if (dimensions != setting_.grid.dimensions) return;
    for (const Indices& axes : turning_axes(dimensions)) {
      std::size_t point = 0;
      const std::size_t term =
          add_term(fmt::format("faces({}, one direction)", grid), 0, [&](std::int64_t count) {
            return face_area(balanced_grid(count, dimensions), axes[std::min(point++, axes.size() - 1)], ends,
                             size);
          });
      add_law({term}, prior * 0.1);
    }
  }

  /// A program may split 2 ranks as 2x1 and 8 as 2x4, so that a call site's direction is the longest axis in
  /// one run and not in the next. Gives the ways to choose an axis for each run; larger grids keep the last
  /// choice.
  std::vector<Indices> turning_axes(int dimensions) const {
    constexpr std::size_t most_ways = 32;
    std::vector<Indices> ways{{}};
    for (std::size_t point = 0; point < setting_.runs; ++point) {
      const Integers grid = balanced_grid(ranks_[point], dimensions);
      std::vector<Indices> longer;
      for (const Indices& way : ways) {
        const std::size_t before = way.empty() ? 0 : way.back();
        for (std::size_t axis = 0; axis < grid.size(); ++axis) {
          const bool is_new_length =
              grid[axis] != grid[before] && (axis == 0 || grid[axis] != grid[axis - 1]);
          if (axis == before || is_new_length) longer.emplace_back(way).push_back(axis);
        }
      }
      if (longer.size() > most_ways) return {};
      ways = std::move(longer);
    }
    std::erase_if(ways, [](const Indices& way) { return way.empty(); });
    return ways;
  }

  const Integers& ranks_;
  const LawSetting& setting_;
  LawLibrary library_;
  std::size_t constant_ = 0;
  std::size_t others_ = 0;  ///< the term p - 1
};

}  // namespace

LawLibrary law_library(const Integers& ranks, const LawSetting& setting) {
  return LibraryBuilder(ranks, setting).build();
}

}  // namespace headroom
