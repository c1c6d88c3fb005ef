#include "io/report/render/markdown.hpp"

#include <fmt/format.h>

#include "io/report/render/escape.hpp"

namespace headroom::report {
namespace {

std::string inline_markdown(const Text& text) {
  std::string escaped = markdown_text(shortened(text.text, 3000)) + (text.is_doubted ? " (?)" : "");
  for (const Text& part : text.parts) escaped += inline_markdown(part);
  const std::size_t end = escaped.find_last_not_of(' ') + 1;  // emphasis may not end in a blank
  return text.style == Style::strong && end > 0
             ? fmt::format("**{}**{}", escaped.substr(0, end), escaped.substr(end))
             : escaped;
}

std::string markdown_line(const Line& line) {
  std::string markdown;
  for (const Text& text : line) markdown += inline_markdown(text);
  return markdown;
}

struct MarkdownWriter {
  std::string markdown;

  void write(const std::vector<Block>& blocks) {
    for (const Block& block : blocks) std::visit(*this, block);
  }

  void operator()(const Paragraph& paragraph) {
    if (const std::string text = markdown_line(paragraph.line); !text.empty())
      markdown += fmt::format("\n{}\n", text);
  }

  void operator()(const Notice& notice) { markdown += fmt::format("\n> {}\n", markdown_line(notice.line)); }

  void operator()(const Grid& grid) {
    if (!grid.title.empty()) markdown += fmt::format("\n### {}\n", markdown_text(grid.title));
    Texts groups;
    for (const auto& [title, span] : grid.column_groups)
      groups.insert(groups.end(), span, title.empty() ? "" : title + ": ");
    groups.resize(grid.header.size());
    std::string rule = "|";
    markdown += "\n|";
    for (std::size_t column = 0; column < grid.header.size(); ++column) {
      markdown += fmt::format(" {}{} |", markdown_text(groups[column]), inline_markdown(grid.header[column]));
      rule += grid.header[column].is_number ? "---:|" : "---|";
    }
    markdown += fmt::format("\n{}\n", rule);
    for (Line row : grid.rows) {
      if (row.size() == 1) row.front().style = Style::strong;
      row.resize(grid.header.size());
      for (const Text& cell : row) markdown += fmt::format("| {} ", inline_markdown(cell));
      markdown += "|\n";
    }
    (*this)(remark(grid.note));
  }

  void operator()(const Cards& list) {
    markdown += '\n';
    for (int rank = 0; const Card& card : list.cards) {
      markdown += fmt::format(
          "{}. **{}** ({}{}){}{}. {}\n", ++rank, inline_markdown(card.title), inline_markdown(card.figure),
          (card.figure_note.empty() ? ""
           : card.figure.is_number  ? "; "
                                    : " ") +
              markdown_text(card.figure_note),
          card.place.text.empty() ? "" : ": ", inline_markdown(card.place),
          inline_markdown(card.body) + (card.advice.empty() ? "" : " ") + markdown_text(card.advice));
    }
  }

  void operator()(const Charts& row) {
    for (const Chart& chart : row.charts) {
      markdown += fmt::format("\n### {}: {}\n", markdown_text(chart.title), markdown_text(chart.y_title));
      (*this)(grid_of(chart));
      if (!chart.caption.empty()) (*this)(remark(chart.caption));
    }
  }

  /// No document that has pictures is written as Markdown.
  void operator()(const auto& /*picture*/) {}

  void operator()(const Fold& fold) {
    markdown += fmt::format("\n### {}\n", markdown_line(fold.summary));
    write(fold.blocks);
  }
};

}  // namespace

std::string to_markdown(const Document& document) {
  MarkdownWriter writer{
      fmt::format("# {}\n\n{}\n", markdown_text(document.title), markdown_text(document.subtitle))};
  for (const Section& section : document.sections) {
    if (section.blocks.empty()) continue;
    if (!section.title.empty()) writer.markdown += fmt::format("\n## {}\n", markdown_text(section.title));
    writer.write(section.blocks);
  }
  return std::move(writer.markdown);
}

}  // namespace headroom::report
