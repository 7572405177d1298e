cb_library(cb_measure)
target_compile_definitions(cb_measure PUBLIC CB_VERSION="${PROJECT_VERSION}")
target_link_libraries(cb_measure PUBLIC cb_analyze cb_sampler cb_search cb_sim cb_tracefile PRIVATE m)
