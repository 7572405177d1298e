/* SPDX-License-Identifier: MIT */
/** @file Does the work of `cacheblame import` on bytes in memory, and saves nothing. */
#ifndef CB_TESTS_IMPORT_FROM_MEMORY_H
#define CB_TESTS_IMPORT_FROM_MEMORY_H

#include "sampler/import/importer.h"

static inline struct cb_error *write_profile(const struct cb_importer *importer)
{
    CB_CLEANUP(cb_writer_cleanup) struct cb_writer *writer = NULL;
    CB_TRY(cb_collector_finish(importer->collector));
    CB_TRY(cb_writer_create(&writer));
    CB_TRY(cb_collector_write(importer->collector, writer));
    cb_importer_write(importer, writer);
    return NULL;
}

static inline struct cb_error *import_from_memory(void *bytes, size_t size)
{
    struct cb_importer importer = {0};
    struct cb_collector_options options = cb_importer_collector_options(&importer);
    struct cb_collector *collector;
    CB_TRY(cb_collector_create(&options, &collector));
    FILE *stream = fmemopen(bytes, size, "r");
    if (!stream)
        abort();
    struct cb_error *error =
        cb_importer_run(&importer, stream, collector) ?: write_profile(&importer);
    fclose(stream);
    cb_collector_destroy(collector);
    cb_importer_deinit(&importer);
    return error;
}

#endif
