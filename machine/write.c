/* SPDX-License-Identifier: MIT */
/* Writes a description, with a line for each figure, level, unit and class. */
#include <jansson.h>
#include <math.h>
#include <stdio.h>

#include "machine/keys.h"

/** Consumes both values. Returns @p object, or null if either is null or memory ran out. */
static json_t *with(json_t *object, const char *key, json_t *value)
{
    if (json_object_set_new(object, key, value) == 0)
        return object;
    json_decref(object);
    return NULL;
}

static json_t *number(double value)
{
    return value == floor(value) ? json_integer((json_int_t)value) : json_real(value);
}

static json_t *with_figures(json_t *object, const struct cb_machine_key *keys, const void *owner)
{
    for (; keys->name; keys++)
        object = with(object, keys->name, number(cb_get_figure(keys, owner)));
    return object;
}

static json_t *sources_of(const struct cb_machine *machine)
{
    json_t *lines = json_array();
    for (const char *line = machine->sources; *line; line += strspn(line, "\n")) {
        size_t length = strcspn(line, "\n");
        if (json_array_append_new(lines, json_stringn(line, length)) != 0) {
            json_decref(lines);
            return NULL;
        }
        line += length;
    }
    return lines;
}

static json_t *levels_of(const struct cb_machine *machine)
{
    struct cb_geometry geometry;
    struct cb_error *error = cb_parse_geometry(machine->cache, CB_HOST_CACHE_FOLDER, &geometry);
    json_t *levels = error ? NULL : json_object();
    cb_error_destroy(error);
    for (unsigned i = 0; levels && i < machine->level_count; i++)
        levels = with(levels, cb_level_key(&geometry, i),
                      with_figures(json_object(), cb_level_keys, &machine->levels[i]));
    return levels;
}

static json_t *class_of(const struct cb_machine *machine, const struct cb_class_cost *cost)
{
    json_t *uses = json_object();
    for (const struct cb_unit_use *use = cost->uses; use < cost->uses + CB_MAX_CLASS_USES; use++) {
        if (use->cycles > 0)
            uses = with(uses, machine->units[use->unit].name, number(use->cycles));
    }
    return with(with_figures(json_object(), cb_class_keys, cost), "unit_cycles", uses);
}

static json_t *root_of(const struct cb_machine *machine)
{
    json_t *units = json_object(), *classes = json_object();
    for (unsigned i = 0; i < machine->unit_count; i++)
        units = with(units, machine->units[i].name, number(machine->units[i].count));
    for (unsigned i = 0; i < CB_INSTRUCTION_CLASSES; i++)
        classes = with(classes, cb_class_names[i], class_of(machine, &machine->classes[i]));
    json_t *root = json_pack("{si ss so ss}", "format", CB_MACHINE_FORMAT, "name", machine->name,
                             "sources", sources_of(machine), "cache", machine->cache);
    root = with_figures(root, cb_machine_keys, machine);
    root = with(root, "levels", levels_of(machine));
    return with(with(root, "units", units), "classes", classes);
}

/** Jansson indents at every depth or at none, and a class reads best on one line. */
static bool print_value(json_t *value, int depth, FILE *out)
{
    const size_t flags = JSON_ENCODE_ANY | JSON_REAL_PRECISION(12);
    bool is_object = json_is_object(value), ok = true;
    size_t count = is_object ? json_object_size(value) : json_array_size(value);
    if (depth == 2 || !count)
        return json_dumpf(value, out, flags) == 0;
    void *member = json_object_iter(value);
    fputc(is_object ? '{' : '[', out);
    for (size_t i = 0; ok && i < count; i++, member = json_object_iter_next(value, member)) {
        fprintf(out, "%s\n%*s", i ? "," : "", 2 * depth + 2, "");
        if (is_object) {
            json_t *key = json_string(json_object_iter_key(member));
            ok = key && json_dumpf(key, out, flags) == 0 && fputs(": ", out) >= 0;
            json_decref(key);
        }
        ok =
            ok && print_value(is_object ? json_object_iter_value(member) : json_array_get(value, i),
                              depth + 1, out);
    }
    fprintf(out, "\n%*s%c", 2 * depth, "", is_object ? '}' : ']');
    return ok;
}

char *cb_format_machine(const struct cb_machine *machine)
{
    CB_AUTO_FREE char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        return NULL;
    json_t *root = root_of(machine);
    bool ok = root && print_value(root, 0, out) && fputc('\n', out) != EOF && !ferror(out);
    json_decref(root);
    return fclose(out) == 0 && ok ? CB_TAKE(text) : NULL;
}
