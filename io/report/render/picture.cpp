#include "io/report/render/picture.hpp"

#include <fmt/core.h>
#include <png.h>

#include <algorithm>
#include <cereal/external/base64.hpp>
#include <ranges>
#include <stdexcept>

namespace headroom::report {
namespace {

constexpr Rgb rgb(std::uint32_t hex) {
  return {static_cast<std::uint8_t>(hex >> 16), static_cast<std::uint8_t>(hex >> 8),
          static_cast<std::uint8_t>(hex)};
}

constexpr Rgb blank_colour = rgb(0xeef1f4);
constexpr Rgb other_names_colour = rgb(0x98a2ad);
// They begin as the colours of charts do.
constexpr std::array<std::uint32_t, 20> name_colours{
    0x0072b2, 0xe69f00, 0x009e73, 0xd55e00, 0xcc79a7, 0x56b4e9, 0xc9bd1f, 0x5d3a9b, 0x8c564b, 0x1b3a4b,
    0x8fbf6a, 0xa51c30, 0xf4b6c8, 0x3fd0c0, 0xffd98a, 0xb39ddb, 0x4f6b1d, 0xff7f6b, 0xc4a484, 0xd81b9a};
constexpr int gradient_steps = 32;

/// From light to dark, so that it also reads in grey.
Rgb gradient_colour(double fraction) {
  constexpr std::array stops{rgb(0xfbeea0), rgb(0x9ed48f), rgb(0x38a6a5), rgb(0x1f63a8), rgb(0x1b1f5e)};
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
      entries_.push_back({rgb(index < block.colours.size() ? block.colours[index] : name_colours[index]),
                          block.names[index]});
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

std::string png_address(const Picture& picture, const ColourKey& key) {
  std::vector<std::uint8_t> pixels;
  for (const double value : picture.rows | std::views::join) pixels.push_back(key.entry_of(value));
  std::vector<Rgb> colours;
  for (const ColourKey::Entry& entry : key.entries()) colours.push_back(entry.colour);

  png_image image{.version = PNG_IMAGE_VERSION,
                  .width = static_cast<png_uint_32>(picture.width()),
                  .height = static_cast<png_uint_32>(picture.rows.size()),
                  .format = PNG_FORMAT_RGB_COLORMAP,
                  .colormap_entries = static_cast<png_uint_32>(colours.size())};
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
  std::vector<unsigned char> bytes(size);
  if (png_image_write_to_memory(&image, bytes.data(), &size, 0, pixels.data(), 0, colours.data()) == 0)
    throw std::logic_error(std::string("cannot draw a picture: ") + image.message);
  return "data:image/png;base64," + cereal::base64::encode(bytes.data(), size);
}

}  // namespace headroom::report
