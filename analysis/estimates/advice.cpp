#include "analysis/estimates/advice.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>

#include "analysis/compilers/compilers.hpp"

namespace headroom::estimates {
namespace {

template <class Enum, std::size_t size>
std::string_view word_for(Enum value, const std::string_view (&words)[size]) {
  return words[static_cast<std::size_t>(value)];
}

std::string sentences(Texts parts) {
  std::erase(parts, "");
  return fmt::format("{}", fmt::join(parts, " "));
}

std::string size_text(double bytes) {
  return bytes >= 1e9   ? fmt::format("{:.1f} GB", bytes / 1e9)
         : bytes >= 1e6 ? fmt::format("{:.0f} MB", bytes / 1e6)
                        : fmt::format("{:.0f} kB", std::ceil(bytes / 1e3));
}

std::string level_of(const LoopCase& loop) {
  const Traffic& traffic = loop.estimate.traffic;
  return loop.node.level_name(
      std::max<std::size_t>(loop.node.level_of(traffic.working_set_bytes), traffic.ns() > 0));
}

Bound bound_of(const LoopCase& loop) {
  return loop.is_mostly_in_callees ? Bound::calls : loop.estimate.bound;
}

std::string bound_sentence(const LoopCase& loop) {
  constexpr std::string_view core_sentences[] = {
      "It is limited by the number of instructions that the core can issue.",
      "It is limited by the core's load ports.",
      "It is limited by the core's store ports.",
      "It is limited by the core's arithmetic ports.",
      "It is limited by the divider, which also takes square roots.",
      "It is limited by a chain of operations that each wait for the one before."};
  switch (bound_of(loop)) {
    case Bound::core:
      return std::string(word_for(loop.estimate.limit, core_sentences));
    case Bound::branches:
      return "It is limited by mispredicted branches.";
    case Bound::short_trips:
      return fmt::format("It runs only {:.3g} iterations at a time, so starting and ending it costs much.",
                         loop.model.trips.count);
    case Bound::calls:
      return "Most of its time is in the functions that it calls.";
    case Bound::bandwidth:
      return fmt::format("It is limited by the bandwidth of {}.", level_of(loop));
    case Bound::latency:
      break;
  }
  return fmt::format("It waits for scattered accesses to {}.", level_of(loop));
}

std::string data_sentence(const LoopCase& loop) {
  const SpeedupEstimate& estimate = loop.estimate;
  if (is_absent(estimate.traffic.working_set_bytes)) return {};
  const std::string place =
      fmt::format("A thread touches about {} before it reuses data, which then comes from {}",
                  size_text(estimate.traffic.working_set_bytes), level_of(loop));
  const bool holds_vectors_back = loop.model.obstacle == Obstacle::none && bound_of(loop) == Bound::core &&
                                  estimate.traffic.ns() > estimate.better_core_ns;
  return place + (holds_vectors_back ? "; that is what would limit it once vectorised." : ".");
}

std::string obstacle_sentence(const LoopCase& loop) {
  constexpr std::string_view by_obstacle[] = {
      "",
      "Compilers vectorise only the loops inside it.",
      "Its calls keep it from being vectorised.",
      "It can be left early, which keeps it from being vectorised.",
      "An iteration needs the result of an earlier one, so it cannot be vectorised.",
      "It stores through an index that two iterations may share, so compilers do not vectorise it.",
      "Where it stores depends on earlier tests, so compilers do not vectorise it.",
      "There is no vector instruction for its integer division.",
      "It already fills the target's vectors.",
      "It has no work that vector instructions could do."};
  if (loop.model.obstacle != Obstacle::none) return std::string(word_for(loop.model.obstacle, by_obstacle));
  Texts costs;
  if (loop.model.traits.has_gathers) costs.emplace_back("gathers");
  if (loop.model.traits.has_strides) costs.emplace_back("strided accesses");
  if (loop.model.traits.has_masks) costs.emplace_back("masks for its branches");
  return fmt::format("A vector can hold {} of its iterations{}.", loop.model.lanes,
                     costs.empty() ? "" : fmt::format(", at the cost of {}", fmt::join(costs, " and ")));
}

class Suggester {
 public:
  explicit Suggester(const LoopCase& loop)
      : loop_(loop),
        traits_(loop.model.traits),
        compiler_(compiler_of(loop.unit)),
        spelling_(spelling_of(compiler_)),
        options_(options_of(loop.unit)) {}

  std::string suggest() const {
    const bool gains = loop_.estimate.speedup >= 1.1;
    return sentences({gains ? flags() : "",
                      gains && loop_.model.obstacle == Obstacle::none ? directive() : "", restructuring(),
                      data_layout()});
  }

 private:
  bool has_flag(std::string_view flag) const { return std::ranges::find(options_, flag) != options_.end(); }

  bool has_target(const std::string& target) const {
    if (compiler_ != Compiler::intel) return has_flag(target);
    // Intel's compilers take their targets in either case, and by the CPU's name too.
    const auto capitals = [](std::string text) {
      std::ranges::transform(text, text.begin(),
                             [](unsigned char c) { return static_cast<char>(std::toupper(c)); });
      return text;
    };
    const std::string& cpu = loop_.target.name;
    const Texts spellings{target, "-xHost", "-fast", "-march=native", "-x" + cpu, "-march=" + cpu};
    return std::ranges::any_of(options_, [&](const std::string& option) {
      return std::ranges::find(spellings, capitals(option), capitals) != spellings.end();
    });
  }

  std::string flags() const {
    Texts flags;
    if (!has_flag("-O3") && !has_flag("-Ofast") && !has_flag("-fast")) flags.emplace_back("-O3");
    const std::string target = target_option(compiler_, loop_.target, loop_.is_x86);
    const bool adds_target = !target.empty() && !has_target(target);
    if (adds_target) flags.push_back(target);
    if (loop_.is_x86 && loop_.target.vector_bits == 512 && !spelling_.wide_vectors.empty() &&
        !has_flag(spelling_.wide_vectors) && !has_flag("-mprefer-vector-width=512"))
      flags.emplace_back(spelling_.wide_vectors);
    if (loop_.model.flops + loop_.model.recorded.calls > 0 && !has_fast_math(loop_.unit))
      flags.emplace_back(spelling_.fast_math);
    const bool forbids = has_flag("-fno-tree-vectorize") || has_flag("-fno-vectorize") ||
                         has_flag("-no-vec") || has_flag("-Mnovect");
    if (flags.empty()) return forbids ? "Drop the flag that turns the vectoriser off." : "";
    const bool names_a_cpu =
        adds_target && compiler_ != Compiler::intel && !loop_.target.name.starts_with("x86-64");
    return fmt::format(
        "Build it with {}{}{}.{}", fmt::join(flags, " "),
        forbids ? ", without the flag that turns the vectoriser off" : "",
        flags.back() == spelling_.fast_math ? " (fast math changes rounding: check the results)" : "",
        target.empty() ? " Load the craype module of the CPU first."
        : names_a_cpu  ? " If the compiler does not know that CPU, name it 'native' and build on one."
                       : "");
  }

  std::string directive() const {
    const std::string_view simd = is_fortran(loop_.unit) ? "!$omp simd" : "#pragma omp simd";
    if (traits_.has_math_calls)
      return fmt::format("Its math calls need a vector library, such as {}.", spelling_.vector_math);
    if (traits_.has_real_reduction)
      return fmt::format(
          "Its reduction must be reordered; '{} reduction(...)' with {} allows that for this loop alone.",
          simd, spelling_.omp_simd);
    if (traits_.overlap_pairs == 0 || traits_.is_packed) return {};
    return fmt::format(
        "If the compiler still declines, its arrays may overlap for all it knows: declare the pointers "
        "restrict, or add '#pragma omp simd' with {}.",
        spelling_.omp_simd);
  }

  std::string restructuring() const {
    if (bound_of(loop_) == Bound::short_trips)
      return "Merge it with the loop around it, interchange the two, or make its length a constant so that "
             "it unrolls.";
    if (bound_of(loop_) == Bound::core && loop_.estimate.limit == CoreLimit::divider &&
        loop_.model.obstacle != Obstacle::none)
      return "Divide once, and multiply by the reciprocal.";
    switch (loop_.model.obstacle) {
      case Obstacle::calls:
        return fmt::format("Inline the calls (try {}), or move them into a loop of their own.",
                           spelling_.inlining_across_files);
      case Obstacle::early_exit:
        return "Note the exit's condition in a flag, and act on it after the loop.";
      case Obstacle::recurrence:
        return "If an outer loop is independent, interchange the two, so that several chains run side by "
               "side.";
      case Obstacle::scatter:
        return "Move the scattered stores into a loop of their own, or colour the iterations so that none "
               "collide.";
      case Obstacle::integer_division:
        return "Make the divisor a constant, or count in place of dividing.";
      default:
        return {};
    }
  }

  std::string data_layout() const {
    const auto has_stream = [&](const auto& accepts) {
      return std::ranges::any_of(loop_.model.streams, accepts);
    };
    if (has_stream([](const DataStream& stream) { return stream.stride_bytes > 4 * line_bytes; }))
      return "It strides across cache lines: interchange the loops, or block them, so that the inner one "
             "runs along memory.";
    if (bound_of(loop_) == Bound::latency)
      return "Renumber the data, so that neighbouring iterations touch neighbouring elements.";
    if (has_stream([](const DataStream& stream) { return stream.stride_bytes > stream.touched_bytes; }) ||
        traits_.has_strides)
      return "Keep each field in an array of its own, so that the accesses are contiguous.";
    if (bound_of(loop_) != Bound::bandwidth) return {};
    return "To gain more, move less data: fuse it with loops over the same arrays, block them, or use "
           "narrower types.";
  }

  const LoopCase& loop_;
  const LoopTraits& traits_;
  Compiler compiler_;
  const Spelling& spelling_;
  Texts options_;
};

}  // namespace

std::string bound_name(const LoopCase& loop) {
  constexpr std::string_view core_names[] = {"issue width",     "load port", "store port",
                                             "arithmetic port", "divider",   "dependence chain"};
  constexpr std::string_view names[] = {"", "branches", "short trips", "calls", " bandwidth", " latency"};
  const Bound bound = bound_of(loop);
  if (bound == Bound::core) return std::string(word_for(loop.estimate.limit, core_names));
  return fmt::format("{}{}", bound >= Bound::bandwidth ? level_of(loop) : "", word_for(bound, names));
}

std::string_view obstacle_name(Obstacle obstacle) {
  constexpr std::string_view names[] = {"",
                                        "inner loops",
                                        "calls",
                                        "early exit",
                                        "recurrence",
                                        "scatter",
                                        "compression",
                                        "integer division",
                                        "already vectorised",
                                        "nothing to pack"};
  return word_for(obstacle, names);
}

std::string explanation(const LoopCase& loop) {
  return sentences({bound_sentence(loop), data_sentence(loop), obstacle_sentence(loop)});
}

std::string suggestion(const LoopCase& loop) { return Suggester(loop).suggest(); }

std::string caveats(const LoopCase& loop) {
  constexpr std::string_view reasons[] = {
      "no sampled registers show where its data is, which may be anywhere from L1 to memory",
      "the node's bandwidths were not calibrated",
      "it is unknown how often its branches are mispredicted",
      "it has more arrays than a compiler tests for overlap",
      "a compiler may judge its gathers not worth it",
      "vector math libraries differ",
      "a compiler may give up on so large a body"};
  std::vector<std::string_view> given;
  given.reserve(loop.estimate.uncertainties.size());
  for (const Uncertainty uncertainty : loop.estimate.uncertainties)
    given.push_back(word_for(uncertainty, reasons));
  return sentences(
      {given.empty() ? "" : fmt::format("The range is wider than usual: {}.", fmt::join(given, "; ")),
       loop.is_x86 ? "" : "Estimates for Arm are not validated on hardware."});
}

}  // namespace headroom::estimates
