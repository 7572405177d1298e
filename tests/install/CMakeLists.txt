cb_e2e_test(build_folder)
cb_e2e_test(installed SERIAL Prefix Package)
cb_e2e_test(manual Help Pages Bash Zsh)
