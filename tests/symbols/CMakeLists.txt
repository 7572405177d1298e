cb_e2e_test(builds Toolchains Changes)
cb_e2e_test(debug_files Folders Debuginfod)
