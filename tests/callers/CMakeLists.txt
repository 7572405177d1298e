cb_workload(callers calls.c OPTIONS -fno-builtin -fno-optimize-sibling-calls -U_FORTIFY_SOURCE)
cb_workload(callers_containers containers.cpp)
