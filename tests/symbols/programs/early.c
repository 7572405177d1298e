/* SPDX-License-Identifier: MIT */
/* A library that opens first.so before main, and closes it when host.c runs it. */
#include <dlfcn.h>

static void *plugin;

__attribute__((constructor)) static void open_plugin(void)
{
    plugin = dlopen("./first.so", RTLD_NOW);
}

void *work(void)
{
    dlclose(plugin);
    return plugin;
}
