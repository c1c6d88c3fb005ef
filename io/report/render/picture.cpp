#include "io/report/render/picture.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <ranges>

namespace headroom::report {
namespace {

constexpr Rgb blank_colour = rgb(0xeef1f4);
constexpr Rgb other_names_colour = rgb(0x98a2ad);
// They begin as the colours of charts do.
constexpr std::array<std::uint32_t, 20> name_colours{
    0x0072b2, 0xe69f00, 0x009e73, 0xd55e00, 0xcc79a7, 0x56b4e9, 0xc9bd1f, 0x7d5bbe, 0x9c6556, 0x4d7285,
    0x8fbf6a, 0xbd2a41, 0xf4b6c8, 0x3fd0c0, 0xffd98a, 0xb39ddb, 0x4f6b1d, 0xff7f6b, 0xc4a484, 0xd81b9a};
constexpr int gradient_steps = 32;

/// From light to dark, so that it also reads in grey.
Rgb gradient_colour(double fraction) {
  constexpr std::array stops{rgb(0xfbeea0), rgb(0x9ed48f), rgb(0x38a6a5), rgb(0x1f63a8), rgb(0x3b2f8f)};
  const double place = fraction * (stops.size() - 1);
  const std::size_t below = std::min(static_cast<std::size_t>(place), stops.size() - 2);
  Rgb colour;
  for (std::size_t channel = 0; channel < colour.size(); ++channel) {
    colour[channel] = static_cast<std::uint8_t>(
        std::lerp(stops[below][channel], stops[below + 1][channel], place - static_cast<double>(below)));
  }
  return colour;
}

}  // namespace

ColourKey::ColourKey(const Pictures& block)
    : has_names_(!block.names.empty()), entries_{{blank_colour, block.blank_name}} {
  if (has_names_) {
    for (std::size_t index = 0; index < std::min(block.names.size(), name_colours.size()); ++index)
      entries_.push_back({rgb(name_colours[index]), block.names[index]});
    if (block.names.size() > name_colours.size())
      entries_.push_back(
          {other_names_colour, fmt::format("{} more", block.names.size() - name_colours.size())});
    return;
  }
  Reals amounts;
  for (const Picture& picture : block.pictures) {
    std::ranges::copy_if(picture.rows | std::views::join, std::back_inserter(amounts),
                         [](double value) { return std::isfinite(value); });
  }
  if (amounts.empty()) return;
  std::ranges::sort(amounts);
  highest_ = amounts.back();
  is_logarithmic_ = amounts.front() >= 0 && amounts[amounts.size() / 2] < highest_ / 16;
  lowest_ = is_logarithmic_ ? std::max(amounts.front(), highest_ / 1000) : amounts.front();
  if (lowest_ == highest_) {
    entries_.push_back({gradient_colour(0.75), fmt::format("{} {}", brief_number(lowest_), block.unit)});
    return;
  }
  for (int step = 0; step < gradient_steps; ++step) {
    entries_.push_back(
        {gradient_colour(step / (gradient_steps - 1.0)),
         fmt::format("{} to {} {}", step == 0 ? "up" : brief_number(amount_at(1.0 * step / gradient_steps)),
                     brief_number(amount_at((step + 1.0) / gradient_steps)), block.unit)});
  }
}

std::uint8_t ColourKey::entry_of(double value) const {
  if (!std::isfinite(value)) return 0;
  const double fraction = is_logarithmic() ? std::log(value / lowest_) / std::log(highest_ / lowest_)
                                           : (value - lowest_) / (highest_ - lowest_);
  const double place = has_names_ ? value : fraction * gradient_steps;
  return static_cast<std::uint8_t>(std::fmin(std::fmax(place, 0) + 1, entries_.size() - 1));
}

double ColourKey::amount_at(double fraction) const {
  return is_logarithmic() ? lowest_ * std::pow(highest_ / lowest_, fraction)
                          : std::lerp(lowest_, highest_, fraction);
}

std::string brief_number(double value) {
  const double size = std::abs(value);
  if (size >= 1e15 || size < 1000) return fmt::format("{:.{}g}", value, size < 999.5 ? 3 : 4);
  if (size < 1e5) return fmt::format("{:.0f}", value);
  const int thousands = static_cast<int>(std::log10(size) / 3);
  return brief_number(value / std::pow(1000, thousands)) + " kMGTP"[thousands];
}

Raster raster_of(const Picture& picture, const Pictures& block, const ColourKey& key) {
  Raster raster{.title = picture.title,
                .caption = picture.caption,
                .row_labels = picture.row_labels,
                .column_labels = picture.column_labels,
                .begin_s = picture.begin_s,
                .end_s = picture.end_s,
                .inks = {{block.blank_name}},
                .is_gradient = block.names.empty()};
  std::map<std::string, std::uint32_t> mix_of_name;
  double last_value = absent;
  for (const double value : picture.rows | std::views::join) {
    if (!std::isfinite(value) || value == last_value) {
      raster.cells.push_back(std::isfinite(value) ? raster.cells.back() : 0);
    } else {
      const std::string name = block.names.empty() ? fmt::format("{} {}", brief_number(value), block.unit)
                                                   : block.names.at(static_cast<std::size_t>(value));
      const auto [entry, is_new] = mix_of_name.try_emplace(name, raster.mixes.size());
      if (is_new) {
        raster.mixes.push_back({.parts = {{raster.inks.size(), 100}}});
        raster.inks.push_back({name, key.entries()[key.entry_of(value)].colour});
      }
      raster.cells.push_back(entry->second);
    }
    last_value = value;
  }
  return raster;
}

}  // namespace headroom::report
