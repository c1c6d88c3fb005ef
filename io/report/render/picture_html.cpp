#include "io/report/render/picture_html.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "io/report/render/escape.hpp"

namespace headroom::report {
namespace {

std::string label_html(std::string_view label) { return html_text(shortened(label, 100)); }

/// The columns of all heat maps in one order, or none if a table of them would be too large or ambiguous.
Texts table_columns(const Pictures& block) {
  constexpr std::size_t most_columns = 20;
  Texts columns;
  for (const Picture& picture : block.pictures | std::views::reverse) {
    const Texts& labels = picture.column_labels;
    if (labels.empty() || labels.size() > most_columns || picture.rows.size() > 32) return {};
    for (const std::string& label : labels) {
      if (std::ranges::count(labels, label) > 1) return {};
      if (std::ranges::count(columns, label) == 0) columns.push_back(label);
    }
  }
  return columns.size() > most_columns ? Texts() : columns;
}

std::string shaded_cell(double value, std::string_view unit, const ColourKey& key) {
  if (is_absent(value)) return "<td></td>";
  const Rgb& colour = key.entries()[key.entry_of(value)].colour;
  const bool is_dark = colour[1] < 150;
  return fmt::format(R"(<td style="background:{};color:{}">{}</td>)", css_colour(colour),
                     is_dark ? "#fff" : "#000",
                     unit == "%" ? fmt::format("{:.2f}", value) : brief_number(value));
}

std::string shaded_table_html(const Pictures& block, const Texts& columns, const ColourKey& key) {
  std::string html = R"(<div class="grid"><table class="shaded"><thead><tr><th></th><th></th>)";
  for (const std::string& label : columns)
    html += fmt::format(R"(<th title="{0}"><span{1}>{0}</span></th>)", label_html(label),
                        label.size() > 5 ? R"( class="long")" : "");
  html += "</tr></thead>";
  for (const Picture& picture : block.pictures) {
    html += fmt::format(R"(<tbody><tr><th rowspan="{}">{}<p>{}</p></th></tr>)", picture.rows.size() + 1,
                        label_html(picture.title), html_text(shortened(picture.caption, 1000)));
    for (std::size_t row = 0; row < picture.rows.size(); ++row) {
      html += fmt::format("<tr><td>{}</td>", label_html(picture.row_labels[row]));
      for (const std::string& label : columns) {
        const Texts& own = picture.column_labels;
        const auto column = static_cast<std::size_t>(std::ranges::find(own, label) - own.begin());
        html += shaded_cell(column < own.size() ? picture.rows[row][column] : absent, block.unit, key);
      }
      html += "</tr>\n";
    }
    html += "</tbody>";
  }
  return html + "</table></div>";
}

std::string figures_html(const Pictures& block, const ColourKey& key) {
  std::string html;
  for (const Picture& picture : block.pictures) {
    if (picture.width() > 0) html += raster_html(raster_of(picture, block, key));
  }
  return html;
}

std::string swatch(const ColourKey::Entry& entry) {
  return fmt::format(R"(<i class="box" style="color:{}" title="{}"></i>)", css_colour(entry.colour),
                     label_html(entry.meaning));
}

std::string legend_html(const Pictures& block, const ColourKey& key) {
  const auto named = [](const ColourKey::Entry& entry) {
    return fmt::format("<span>{}{}</span>", swatch(entry), label_html(entry.meaning));
  };
  const bool is_gradient = block.names.empty() && key.entries().size() > 2;
  std::string html;
  for (const ColourKey::Entry& entry : key.entries() | std::views::drop(1))
    html += is_gradient ? swatch(entry) : named(entry);
  if (is_gradient) {
    html = fmt::format(R"(<span>{}{} <b class="gradient">{}</b> {} {}{}</span>)",
                       key.is_logarithmic() ? "≤ " : "", brief_number(key.amount_at(0)), html,
                       brief_number(key.amount_at(1)), label_html(block.unit),
                       key.is_logarithmic() ? " (logarithmic)" : "");
  }
  if (!block.blank_name.empty()) html += named(key.entries().front());
  return fmt::format(R"(<div class="legend">{}</div>)", html);
}

}  // namespace

std::string pictures_html(const Pictures& block) {
  const ColourKey key(block);
  const Texts columns = table_columns(block);
  return fmt::format(R"(<div class="pictures">{}{}</div>)", legend_html(block, key),
                     columns.empty() ? figures_html(block, key) : shaded_table_html(block, columns, key));
}

std::string mixed_picture_html(const MixedPicture& block) {
  std::string html = R"(<div class="pictures"><div class="legend">)";
  for (const Ink& ink : block.legend) {
    const std::string name = label_html(ink.name);
    html += fmt::format(
        "<span>{}{}</span>", swatch({ink.colour, ink.name}),
        ink.link.empty() ? name : fmt::format(R"(<a href="#{}">{}</a>)", html_text(ink.link), name));
  }
  return html + "</div>" + raster_html(block.raster) + "</div>";
}

}  // namespace headroom::report
