cb_e2e_test(fields CGcc CClang CxxGcc CxxClang Fortran Overrides Layouts)
