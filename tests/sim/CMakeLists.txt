add_executable(test_geometry test_geometry.c)
add_executable(test_machine test_machine.c reference.c)
foreach(name geometry machine)
  target_link_libraries(test_${name} PRIVATE cb_sim deps::cmocka)
endforeach()
add_test(NAME sim.geometry COMMAND test_geometry)
# In parts, so that a skip shows which kernel did not run.
foreach(part scalar_kernel avx2_kernel avx512_kernel avx512_kernel_emulated_by_simde engine detail)
  string(REGEX REPLACE "^(engine|detail)$" "\\1_*" pattern ${part})
  add_test(NAME sim.machine.${part} COMMAND test_machine ${pattern})
  set_tests_properties(sim.machine.${part} PROPERTIES
    SKIP_REGULAR_EXPRESSION "SKIPPED" FAIL_REGULAR_EXPRESSION " 0 test.s. run")
endforeach()

find_path(SIMDE_INCLUDE_DIR simde/x86/avx512.h)
if(SIMDE_INCLUDE_DIR)
  add_library(emulated_avx512 OBJECT ${PROJECT_SOURCE_DIR}/sim/x86_64/lru_avx512.c)
  target_include_directories(emulated_avx512 SYSTEM PRIVATE emulation ${SIMDE_INCLUDE_DIR})
  # The kernel leaves narrow sets to the AVX2 one, which this processor may lack too.
  target_compile_definitions(emulated_avx512 PRIVATE
    cb_lru_avx512=emulated_lru_avx512 cb_lru_avx2=cb_lru_scalar)
  target_compile_options(emulated_avx512 PRIVATE -Wno-psabi)
  target_link_libraries(test_machine PRIVATE emulated_avx512)
  target_compile_definitions(test_machine PRIVATE HAVE_SIMDE)
endif()
