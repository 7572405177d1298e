find_package(Python3 REQUIRED COMPONENTS Interpreter)

add_executable(test_name_text test_name_text.c)
target_link_libraries(test_name_text PRIVATE cb_symbolize deps::cmocka)
add_test(NAME naming.text COMMAND test_name_text)

add_executable(ask_namer ask_namer.c)
target_link_libraries(ask_namer PRIVATE cb_symbolize)

# It replaces malloc in programs that are built without sanitizers.
add_library(stack_probe MODULE stack_probe.c)
target_compile_options(stack_probe PRIVATE -fno-sanitize=all)
target_link_options(stack_probe PRIVATE -fno-sanitize=all)
target_link_libraries(stack_probe PRIVATE ${CMAKE_DL_LIBS})

# cb_naming_test(SCRIPT CLASSES...) registers each class of test_SCRIPT.py as a test.
function(cb_naming_test script)
  foreach(class ${ARGN})
    add_test(NAME naming.${script}.${class}
             COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/test_${script}.py ${class})
    set_tests_properties(naming.${script}.${class} PROPERTIES
      SKIP_RETURN_CODE 77
      ENVIRONMENT "ASK_NAMER=$<TARGET_FILE:ask_namer>;STACK_PROBE=$<TARGET_FILE:stack_probe>")
  endforeach()
endfunction()

cb_naming_test(sites Gcc Clang Fortran Rust Supplements LessInformation)
cb_naming_test(modules Variables Damage)
