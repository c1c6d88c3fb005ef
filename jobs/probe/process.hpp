#pragma once

namespace headroom::probe {

/// Connects the process to `record`, once. The probe's constructor runs after those of the program's
/// libraries, which may start threads or regions, so these call it too.
void start_process();

}  // namespace headroom::probe
