add_library(headroom_jobs INTERFACE)
