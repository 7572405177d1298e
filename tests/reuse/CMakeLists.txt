add_executable(test_distances test_distances.c)
target_link_libraries(test_distances PRIVATE cb_sim deps::cmocka)
add_test(NAME reuse.distances COMMAND test_distances)

add_executable(test_samples test_samples.c)
target_link_libraries(test_samples PRIVATE cb_sim deps::cmocka)
add_test(NAME reuse.samples COMMAND test_samples)

add_executable(test_reuse_counts test_counts.c)
target_link_libraries(test_reuse_counts PRIVATE cb_sim deps::cmocka)
add_test(NAME reuse.counts COMMAND test_reuse_counts)

add_executable(test_miss_model test_miss_model.c)
target_link_libraries(test_miss_model PRIVATE cb_analyze deps::cmocka m)
add_test(NAME reuse.miss_model COMMAND test_miss_model)
cb_workload(reuse_working_sets programs/working_sets.c)
cb_e2e_test(predict Accuracy Command Tables)

cb_workload(reuse_fits programs/fits.c OPTIONS -O1)
cb_e2e_test(curves)
cb_e2e_test(patterns Figures Scopes Remedies)

cb_workload(reuse_mixture programs/mixture.c)
cb_workload(reuse_long_copy programs/long_copy.c)
cb_e2e_test(modes Exact Sampled Options)

add_executable(test_formula test_formula.c)
target_link_libraries(test_formula PRIVATE cb_analyze deps::cmocka m)
add_test(NAME reuse.formula COMMAND test_formula)
cb_workload(sized programs/sized.c)
cb_e2e_test(size)
