#include "io/report/render/raster.hpp"

#include <fmt/format.h>
#include <zlib.h>

#include <cereal/external/base64.hpp>
#include <nlohmann/json.hpp>
#include <stdexcept>

#include "io/report/render/escape.hpp"

namespace headroom::report {
namespace {

/// In base64, of the zlib format. The lowest bytes of all cells come first, then the second and the third,
/// since that packs much better than whole numbers do.
std::string packed_cells(const std::vector<std::uint32_t>& cells) {
  constexpr int fast_level = 4;
  std::vector<Bytef> bytes;
  bytes.reserve(3 * cells.size());
  for (const int shift : {0, 8, 16}) {
    for (const std::uint32_t cell : cells) bytes.push_back(static_cast<Bytef>(cell >> shift));
  }
  uLongf size = compressBound(bytes.size());
  std::vector<Bytef> packed(size);
  if (compress2(packed.data(), &size, bytes.data(), bytes.size(), fast_level) != Z_OK) throw std::bad_alloc();
  return cereal::base64::encode(packed.data(), size);
}

nlohmann::json short_labels(const Texts& labels) {
  nlohmann::json all = nlohmann::json::array();
  for (const std::string& label : labels) all.push_back(json_text(label, 100));
  return all;
}

}  // namespace

std::string css_colour(const Rgb& colour) { return fmt::format("#{:02x}", fmt::join(colour, "")); }

std::string raster_html(const Raster& raster) {
  nlohmann::json inks = nlohmann::json::array();
  for (const Ink& ink : raster.inks)
    inks.push_back(nlohmann::json::array({json_text(ink.name, 100), css_colour(ink.colour), ink.link}));
  nlohmann::json mixes = nlohmann::json::array();
  for (const Raster::Mix& mix : raster.mixes) {
    nlohmann::json& numbers = mixes.emplace_back(nlohmann::json::array({mix.function}));
    for (const auto& [ink, pct] : mix.parts) numbers.insert(numbers.end(), {ink, pct});
  }
  const nlohmann::json data{{"rows", short_labels(raster.row_labels)},
                            {"columns", short_labels(raster.column_labels)},
                            {"begin", raster.begin_s},
                            {"end", raster.end_s},
                            {"inks", std::move(inks)},
                            {"mixes", std::move(mixes)},
                            {"cells", packed_cells(raster.cells)},
                            {"isGradient", raster.is_gradient}};
  return fmt::format(R"(<figure class="raster"><h4>{}</h4>{}<figcaption>{}</figcaption></figure>)",
                     html_text(shortened(raster.title, 100)), json_element("cells", data.dump()),
                     html_text(shortened(raster.caption, 1000)));
}

}  // namespace headroom::report
