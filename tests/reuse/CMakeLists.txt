add_executable(test_distances test_distances.c)
target_link_libraries(test_distances PRIVATE cb_sim deps::cmocka)
add_test(NAME reuse.distances COMMAND test_distances)
