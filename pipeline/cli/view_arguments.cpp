#include "pipeline/cli/view_arguments.hpp"

#include <cctype>

#include "analysis/base/error.hpp"
#include "io/paraver/labels.hpp"
#include "io/text/letter_case.hpp"

namespace headroom {
namespace {

bool is_cfg_name(const std::string& word) { return lower_case(word).ends_with(".cfg"); }
bool is_prv_name(const std::string& word) { return word.ends_with(".prv") || word.ends_with(".prv.gz"); }

}  // namespace

ViewArguments::ViewArguments(const Texts& words) {
  const auto named_trace = std::ranges::find_if(words, is_prv_name);
  const auto trace_word = named_trace == words.end() || !is_cfg_name(words[0]) ? words.begin() : named_trace;
  trace = *trace_word;
  for (auto word = words.begin(); word != words.end(); ++word) {
    if (word == trace_word) continue;
    if (is_prv_name(*word)) throw InputError("expected one trace, found {} and {}", trace.string(), *word);
    if (is_cfg_name(*word)) {
      cfgs.push_back({*word});
    } else if (!cfgs.empty() && !cfgs.back().output && !word->empty()) {
      cfgs.back().output = *word;
    } else {
      throw InputError(
          "expected a file that ends in .cfg, found '{}'; each cfg may be followed by one output", *word);
    }
  }
}

std::vector<std::filesystem::path> ViewArguments::inputs() const {
  std::vector inputs{trace, paraver::side_file(trace, ".pcf"), paraver::side_file(trace, ".row")};
  for (const Cfg& cfg : cfgs) inputs.push_back(cfg.path);
  return inputs;
}

std::filesystem::path main_view_path(const ViewArguments::Cfg& cfg, const ViewConfig& config) {
  std::filesystem::path path = cfg.output.value_or(cfg.path.stem());
  if (config.histograms.empty() && path.string().find(".csv") == std::string::npos) path += ".csv";
  return path;
}

std::string view_file_name(const ViewArguments::Cfg& cfg, const ViewConfig& config, ViewChoice view) {
  constexpr std::size_t longest_name = 80;
  std::string name;
  for (const char letter :
       view.is_histogram ? config.histograms[view.index].name : config.windows[view.index].name) {
    const bool is_safe = std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '-';
    if (is_safe || (!name.empty() && name.back() != '_')) name += is_safe ? letter : '_';
  }
  name.resize(std::min(name.find_last_not_of('_') + 1, longest_name));
  return fmt::format("{}.{}{}{}{}.csv", cfg.path.stem().string(), view.is_histogram ? 'h' : 'w',
                     view.index + 1, name.empty() ? "" : ".", name);
}

}  // namespace headroom
