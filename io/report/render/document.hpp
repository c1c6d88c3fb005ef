#pragma once

#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "analysis/runs/results.hpp"
#include "analysis/runs/tidy_name.hpp"
#include "io/report/render/chart.hpp"
#include "io/report/render/flame_graph.hpp"
#include "io/report/render/picture.hpp"
#include "io/report/render/raster.hpp"

// A report, whatever it is rendered to. All text in it is plain: the renderers escape it.

namespace headroom::report {

enum class Style { plain, strong, muted, code, listing, bound, predicted, lead };

/// A run of text, or a table cell.
struct Text {
  std::string text;
  Style style = Style::plain;
  std::string hint;        ///< shown on hover
  std::string link;        ///< the id of a page; with "r1/" before it, that page for that run
  bool is_number = false;  ///< aligned right, and sorted by `value`
  double value = absent;
  double bar_pct = absent;  ///< a bar behind the cell
  bool is_doubted = false;
  std::vector<Text> parts;  ///< follow `text`; for words that have links of their own
};

using Line = std::vector<Text>;

/// `value` with a fixed number of decimals, in the look of its basis; a dash if it is absent.
Text number(double value, int decimals, Basis basis = Basis::measured);
/// With the decimals and sign that suit a metric's unit.
Text quantity(double value, std::string_view unit, Basis basis = Basis::measured);
/// A percentage over a bar of its size.
Text share(double pct);
/// A name from the user's code, shortened if it is long, and whole on hover.
Text code_name(const std::string& name, const std::string& link = {});
/// A column heading.
Text heading(std::string text, std::string hint = {}, bool is_number = true);

struct Paragraph {
  Line line;
  std::string tip;  ///< on using the page; left out where nothing can be clicked
};

struct Notice {
  bool is_warning = false;
  Line line;
};

/// A table. A row of one cell is a heading within it.
struct Grid {
  std::string title;
  std::vector<std::pair<std::string, std::size_t>>
      column_groups;  ///< titles above the header, and their spans
  Line header;
  std::vector<Line> rows;
  bool is_sortable = false;  ///< and can be filtered; a long one then shows its first rows until asked

  struct TreePlace {
    std::size_t depth = 0;
    bool is_unfolded = false;
  };
  std::vector<TreePlace> tree;  ///< for each row, if the rows form a tree in depth-first order

  std::string note;  ///< below it, such as what is left out
  /// Makes it a listing in a box of its own, which opens at this row and marks it.
  std::optional<std::size_t> hottest_row;
  /// With more columns than this after its labels, it becomes several tables.
  std::size_t most_columns = 12;
};

/// An entry of a ranked list.
struct Card {
  Text figure;
  std::string figure_note;
  Text title;
  Text place;
  Text body;
  std::string advice;
};

struct Cards {
  std::vector<Card> cards;
  bool is_side_by_side = false;
};

/// Side by side, as many as fit.
struct Charts {
  std::vector<Chart> charts;
};

/// A part that the page's script draws from the `FunctionIndex`.
struct IndexPart {
  enum class Kind { all_functions, surroundings };
  Kind kind;
  std::size_t function = 0;  ///< whose callers and ranks are the surroundings
};

struct Fold;
using Block =
    std::variant<Paragraph, Notice, Grid, Cards, Charts, Pictures, MixedPicture, FlameGraph, IndexPart, Fold>;

/// Opens when it is clicked, or reached by a link.
struct Fold {
  std::string id;
  Line summary;
  std::vector<Block> blocks;
  bool is_open = false;
};

/// One without blocks is left out.
struct Section {
  std::string id;
  std::string title;
  std::vector<Block> blocks;
  std::string page;      ///< that shows it; empty in a document without pages
  std::string run;       ///< for which the page shows it; empty for all
  bool is_half = false;  ///< shares the page's width with a neighbour
};

/// A tab of a view, or the page of a loop, region or call site.
struct Page {
  std::string id;
  std::string view;
  std::string title;
  std::string kind;        ///< such as "Loop"; empty for a tab
  Line about;              ///< under the title of one that is no tab
  bool is_detail = false;  ///< has all its sections only for the runs in detail
};

struct RunChoice {
  std::string id;
  std::string label;
  bool is_detailed = false;
};

/// All functions in a compact form, since a page of HTML for each would be too large. The script makes their
/// list and their pages of it, and adds the sections whose page is "function-" and the function's number.
struct FunctionIndex {
  struct Function {
    std::string name, brief_name, module, source;
    bool is_inlined = false;
    std::string symbol;  ///< by which a search finds it too; empty if the name says as much
  };
  struct Figures {
    std::size_t function;
    Texts cells;  ///< under `header`; an empty one is absent
  };
  struct Call {
    std::size_t caller, callee;
    std::string pct, seconds;
  };
  struct OfRun {
    std::vector<Figures> figures;
    std::vector<Call> calls;
    std::string note;  ///< what is left out
  };

  Line header;
  std::vector<Function> functions;
  std::map<std::string, OfRun> runs;
};

struct Document {
  std::string title;
  std::string subtitle;
  std::vector<Section> sections;
  /// In the order of the navigation. Without any, all sections stand on one page.
  std::vector<Page> pages;
  std::vector<RunChoice> runs;
  std::string first_run;  ///< chosen when the first page opens
  FunctionIndex functions;
};

Paragraph remark(std::string text, std::string tip = {});
/// The numbers of a chart.
Grid grid_of(const Chart& chart);

}  // namespace headroom::report
