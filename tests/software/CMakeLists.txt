enable_language(CXX)
cb_workload(software_server programs/server.c)
cb_workload(software_tree programs/tree.cpp)

cb_e2e_test(software Python Perl Make Sqlite OpenMp Rust Jemalloc Tcmalloc Mimalloc Server)
