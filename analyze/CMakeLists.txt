cb_library(cb_analyze)
target_link_libraries(cb_analyze PUBLIC cb_machine cb_profile PRIVATE m)
