#pragma once

#include <map>
#include <memory>

#include "io/ear/job_steps.hpp"
#include "io/importer/importer.hpp"

namespace headroom::ear {

/// Each main step in one of EAR's files, or in a folder of them, is a run; its `member` is its place among
/// all their steps. A trace from EAR's converter is one run, without a member. Files in the folder of another
/// run give that run its energy.
class EarImporter : public Importer {
 public:
  EarImporter() : Importer({"ear", "EAR's CSV files", Content::companion}) {}

  std::vector<RunInput> detect(const std::filesystem::path& path) override;
  std::string_view options(const RunInput&) const override { return "view"; }
  void read(const RunInput& run, const InputPart& part, Measurement& into) override;
  void read_beside(const RunInput& run, Measurement& into) override;

  const JobStep& step_of(const RunInput& run);

 private:
  /// Parses the files the first time. None if `path` has no file of EAR.
  const std::vector<JobStep>& steps_at(const std::filesystem::path& path);

  std::map<std::filesystem::path, std::vector<JobStep>> steps_of_path_;
};

std::unique_ptr<Importer> importer();

}  // namespace headroom::ear
