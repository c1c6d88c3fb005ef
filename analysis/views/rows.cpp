#include "analysis/views/rows.hpp"

#include "analysis/base/schema.hpp"

namespace headroom {

namespace {

template <class Row>
constexpr auto view_column = column<&Row::view>("the cfg's name, then w or h and the view's place in it");

}  // namespace

const Schema ViewRow::schema = schema_of<ViewRow>(
    "views", "The Paraver views that were computed", run_column<ViewRow>, view_column<ViewRow>,
    column<&ViewRow::name>("as in the cfg"), column<&ViewRow::kind>("timeline or histogram"),
    column<&ViewRow::level>("of its rows: thread, task, cpu, ..."),
    column<&ViewRow::objects>("how many rows it has"), column<&ViewRow::statistic>("of a histogram's cells"),
    column<&ViewRow::control>("the window that gives a histogram's columns"),
    column<&ViewRow::data>("the window whose values its statistic is of, if any"),
    column<&ViewRow::unit>("of the values, where the cfg implies one"),
    column<&ViewRow::begin_s>("s", "the start of the time that it covers"),
    column<&ViewRow::end_s>("s", "its end"),
    column<&ViewRow::reduction>("how the rows of `timelines` or `heat_maps` stand for the whole"));

const Schema ViewTimelineRow::schema = schema_of<ViewTimelineRow>(
    "timelines", "The views' timelines as the report draws them", run_column<ViewTimelineRow>,
    view_column<ViewTimelineRow>, column<&ViewTimelineRow::row>("the object's label"),
    column<&ViewTimelineRow::values>("those of equal bins of the view's time, between blanks"));

const Schema TimelineValueRow::schema = schema_of<TimelineValueRow>(
    "timeline_values", "The names of the values of those timelines whose values are no amounts",
    run_column<TimelineValueRow>, view_column<TimelineValueRow>,
    column<&TimelineValueRow::value>("as in `timelines`"), column<&TimelineValueRow::label>("from the .pcf"),
    column<&TimelineValueRow::share_pct>("%", "of the timeline's bins, which sample its time"));

const Schema HistogramRow::schema =
    schema_of<HistogramRow>("histograms", "The cells of the views' histograms that got a burst or a message",
                            run_column<HistogramRow>, view_column<HistogramRow>,
                            headroom::column<&HistogramRow::plane>("its label, in a 3D histogram"),
                            headroom::column<&HistogramRow::row>("the object's label"),
                            headroom::column<&HistogramRow::column>("the label of the bin or partner"),
                            headroom::column<&HistogramRow::value>("the statistic that `views` names"));

const Schema HeatMapRow::schema = schema_of<HeatMapRow>(
    "heat_maps", "The views' histograms as the report draws them", run_column<HeatMapRow>,
    view_column<HeatMapRow>, column<&HeatMapRow::plane>("as in `histograms`"),
    column<&HeatMapRow::row>("the object's label"),
    column<&HeatMapRow::values>("one for each of `heat_map_columns`, between blanks; nan for no cell"));

const Schema HeatMapColumnRow::schema = schema_of<HeatMapColumnRow>(
    "heat_map_columns", "The columns of `heat_maps`, in order", run_column<HeatMapColumnRow>,
    view_column<HeatMapColumnRow>, headroom::column<&HeatMapColumnRow::plane>("as in `histograms`"),
    headroom::column<&HeatMapColumnRow::column>("its label"));

}  // namespace headroom
