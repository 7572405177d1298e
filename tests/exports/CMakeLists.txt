cb_e2e_test(exports Callgrind Pprof Output)
set_property(TEST exports.exports.Callgrind exports.exports.Pprof exports.exports.Output APPEND PROPERTY
             ENVIRONMENT PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/e2e:${PROJECT_SOURCE_DIR}/tests/sim)
