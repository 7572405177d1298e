/* SPDX-License-Identifier: MIT */
/* Reads a description. A file with a base is applied on top of that preset. */
#include <errno.h>
#include <jansson.h>
#include <math.h>
#include <stdio.h>

#include "base/words.h"
#include "machine/keys.h"
#include "machine/presets.h"

#define LARGEST_FILE (256 << 10)
#define MOST_KEYS 100
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/** Like json_object_get, in any letter case. */
static json_t *member_of(json_t *object, const char *name)
{
    const char *key;
    json_t *value;
    json_object_foreach (object, key, value) {
        if (strcasecmp(key, name) == 0)
            return value;
    }
    return NULL;
}

static struct cb_error *missing(const char *key)
{
    return cb_error_create("\"%s\" is missing", key);
}

static struct cb_error *inside(const char *key, struct cb_error *error)
{
    return error ? cb_error_wrap(error, "in \"%s\"", key) : NULL;
}

static struct cb_error *check_object(json_t *object)
{
    if (!json_is_object(object))
        return cb_error_create("expected an object, in { }");
    if (json_object_size(object) > MOST_KEYS)
        return cb_error_create("an object has over %d keys", MOST_KEYS);
    const char *key;
    json_t *value;
    json_object_foreach (object, key, value) {
        if (member_of(object, key) != value)
            return cb_error_create("\"%s\" is given twice", key);
    }
    return NULL;
}

static struct cb_error *read_figure(const char *name, const json_t *value,
                                    const struct cb_machine_key *key, void *owner)
{
    double number = json_number_value(value);
    if (!json_is_number(value))
        return cb_error_create("\"%s\" must be a number, without quotes", name);
    if (number < key->least || number > key->most || (key->is_whole && number != floor(number)))
        return cb_error_create("\"%s\" must be %sfrom %.10g to %.10g, not %.10g", name,
                               key->is_whole ? "a whole number " : "", key->least, key->most,
                               number);
    cb_set_figure(key, owner, number);
    return NULL;
}

/** @p others lists the keys that the caller reads itself. */
static struct cb_error *read_figures(json_t *object, const struct cb_machine_key *keys,
                                     const char *others, bool inherits, void *owner)
{
    CB_TRY(check_object(object));
    const char *name;
    json_t *value;
    json_object_foreach (object, name, value) {
        const struct cb_machine_key *key = keys;
        while (key->name && strcasecmp(key->name, name) != 0)
            key++;
        if (key->name)
            CB_TRY(read_figure(name, value, key, owner));
        else if (!cb_is_spelling_of(name, others))
            return cb_error_create("unknown key \"%s\"; `cacheblame machine generic` shows all",
                                   name);
    }
    for (; !inherits && keys->name; keys++) {
        if (!member_of(object, keys->name))
            return missing(keys->name);
    }
    return NULL;
}

/** Reports print these texts as they are. */
static bool is_one_line(const char *text)
{
    for (const unsigned char *byte = (const unsigned char *)text; *byte; byte++) {
        bool is_c1_control = byte[0] == 0xc2 && byte[1] < 0xa0;
        if (*byte < ' ' || *byte == 0x7f || is_c1_control)
            return false;
    }
    return *text;
}

static struct cb_error *read_name(const char *what, const char *text, char *ret, size_t size)
{
    if (!text || !is_one_line(text) || strlen(text) >= size)
        return cb_error_create("%s must be one line of text, of 1 to %zu bytes", what, size - 1);
    memcpy(ret, text, strlen(text) + 1);
    return NULL;
}

/** Takes a list of lines, or one line. */
static struct cb_error *read_sources(const json_t *sources, char ret[CB_MACHINE_SOURCES_SIZE])
{
    *ret = '\0';
    for (size_t i = 0; i < (json_is_array(sources) ? json_array_size(sources) : 1); i++) {
        const char *line = json_string_value(json_array_get(sources, i) ?: sources);
        if (!line || !is_one_line(line))
            return cb_error_create("\"sources\" must be a list of lines of text");
        size_t used = strlen(ret), room = CB_MACHINE_SOURCES_SIZE - used;
        if ((size_t)snprintf(ret + used, room, "%s%s", i ? "\n" : "", line) >= room)
            return cb_error_create("\"sources\" has over %d bytes", CB_MACHINE_SOURCES_SIZE - 1);
    }
    return NULL;
}

static struct cb_error *read_cache(const char *spec, struct cb_geometry *ret)
{
    if (!spec)
        return cb_error_create("expected a SPEC in quotes, as `sim --cache` takes it");
    CB_TRY(cb_parse_geometry(spec, CB_HOST_CACHE_FOLDER, ret));
    if (ret->level_count < 2)
        return cb_error_create("there must be at least two levels");
    if (ret->unit_count > ret->level_count)
        return cb_error_create("give the TLB as \"tlb_entries\" and \"page_bytes\"");
    for (unsigned i = 0; i < ret->level_count; i++) {
        if (strcasecmp(ret->units[i].name, CB_MEMORY_LEVEL) == 0)
            return cb_error_create("a cache cannot be called " CB_MEMORY_LEVEL);
    }
    return NULL;
}

/** Returns the number of levels if there is none of that name. */
static unsigned find_level(const struct cb_geometry *geometry, const char *name)
{
    unsigned level = 0;
    while (level < geometry->level_count && strcasecmp(cb_level_key(geometry, level), name) != 0)
        level++;
    return level;
}

/** A level inherits from the base's level of the same name. */
static struct cb_error *read_levels(json_t *levels, const struct cb_geometry *geometry,
                                    const struct cb_machine *base, struct cb_machine *machine)
{
    struct cb_geometry inherited = {0};
    if (base)
        CB_TRY(read_cache(base->cache, &inherited));
    if (levels)
        CB_TRY(check_object(levels));
    const char *name;
    json_t *value;
    json_object_foreach (levels, name, value) {
        if (find_level(geometry, name) == geometry->level_count)
            return cb_error_create("\"%s\" is neither \"" CB_MEMORY_LEVEL
                                   "\" nor a level of \"cache\" after the first",
                                   name);
    }
    memset(machine->levels, 0, sizeof(machine->levels));
    machine->level_count = geometry->level_count;
    for (unsigned i = 0; i < machine->level_count; i++) {
        name = cb_level_key(geometry, i);
        unsigned in_base = find_level(&inherited, name);
        bool inherits = base && in_base < inherited.level_count;
        if (inherits)
            machine->levels[i] = base->levels[in_base];
        if ((value = member_of(levels, name)))
            CB_TRY(inside(name,
                          read_figures(value, cb_level_keys, "", inherits, &machine->levels[i])));
        else if (!inherits)
            return missing(name);
    }
    return NULL;
}

/** Returns the number of units if there is none of that name. */
static unsigned find_unit(const struct cb_machine *machine, const char *name)
{
    unsigned unit = 0;
    while (unit < machine->unit_count && strcasecmp(machine->units[unit].name, name) != 0)
        unit++;
    return unit;
}

static struct cb_error *read_units(json_t *units, struct cb_machine *machine)
{
    CB_TRY(check_object(units));
    const char *name;
    json_t *value;
    json_object_foreach (units, name, value) {
        unsigned index = find_unit(machine, name);
        if (index == CB_MAX_EXECUTION_UNITS)
            return cb_error_create("there can be at most %d units", CB_MAX_EXECUTION_UNITS);
        struct cb_execution_unit *unit = &machine->units[index];
        if (index == machine->unit_count) {
            CB_TRY(read_name("a unit's name", name, unit->name, sizeof(unit->name)));
            machine->unit_count++;
        }
        CB_TRY(read_figure(name, value, &cb_unit_count_key, unit));
    }
    return NULL;
}

static struct cb_error *read_uses(json_t *uses, const struct cb_machine *machine,
                                  struct cb_class_cost *cost)
{
    CB_TRY(check_object(uses));
    if (json_object_size(uses) > CB_MAX_CLASS_USES)
        return cb_error_create("a class can use at most %d units", CB_MAX_CLASS_USES);
    memset(cost->uses, 0, sizeof(cost->uses));
    struct cb_unit_use *use = cost->uses;
    const char *name;
    json_t *value;
    json_object_foreach (uses, name, value) {
        use->unit = find_unit(machine, name);
        if (use->unit == machine->unit_count)
            return cb_error_create("unknown unit \"%s\"; add it to \"units\"", name);
        CB_TRY(read_figure(name, value, &cb_unit_cycles_key, use++));
    }
    return NULL;
}

static struct cb_error *read_class(json_t *object, bool inherits, const struct cb_machine *machine,
                                   struct cb_class_cost *cost)
{
    CB_TRY(read_figures(object, cb_class_keys, "unit_cycles", inherits, cost));
    json_t *uses = member_of(object, "unit_cycles");
    if (!uses)
        return inherits ? NULL : missing("unit_cycles");
    return inside("unit_cycles", read_uses(uses, machine, cost));
}

static struct cb_error *read_classes(json_t *classes, bool inherits, struct cb_machine *machine)
{
    CB_TRY(check_object(classes));
    const char *name;
    json_t *value;
    json_object_foreach (classes, name, value) {
        unsigned index = 0;
        while (cb_class_names[index] && strcasecmp(cb_class_names[index], name) != 0)
            index++;
        if (index == CB_INSTRUCTION_CLASSES)
            return cb_error_create("unknown class \"%s\"", name);
        CB_TRY(inside(name, read_class(value, inherits, machine, &machine->classes[index])));
    }
    for (unsigned i = 0; !inherits && i < CB_INSTRUCTION_CLASSES; i++) {
        if (!member_of(classes, cb_class_names[i]))
            return missing(cb_class_names[i]);
    }
    return NULL;
}

/** A unit that is new beside a base, and that nothing uses, is most likely a misspelt one. */
static struct cb_error *drop_unused_units(const struct cb_machine *base, struct cb_machine *machine)
{
    unsigned kept = 0;
    for (unsigned unit = 0; unit < machine->unit_count; unit++) {
        bool is_used = false;
        for (unsigned i = 0; i < CB_INSTRUCTION_CLASSES * CB_MAX_CLASS_USES; i++) {
            struct cb_unit_use *use =
                &machine->classes[i / CB_MAX_CLASS_USES].uses[i % CB_MAX_CLASS_USES];
            if (use->cycles > 0 && use->unit == unit) {
                use->unit = kept;
                is_used = true;
            }
        }
        if (is_used)
            machine->units[kept++] = machine->units[unit];
        else if (base && unit >= base->unit_count)
            return cb_error_create("unknown unit \"%s\": %s has none, and no class uses it",
                                   machine->units[unit].name, base->name);
    }
    memset(machine->units + kept, 0, (machine->unit_count - kept) * sizeof(*machine->units));
    machine->unit_count = kept;
    return NULL;
}

static struct cb_error *read_labels(json_t *root, const struct cb_machine *base,
                                    struct cb_machine *machine)
{
    /* Changed figures must not pass for the preset's. */
    if (base) {
        snprintf(machine->name, sizeof(machine->name), "modified %.32s", base->name);
        snprintf(machine->sources, sizeof(machine->sources), "The preset %s, with changes.",
                 base->name);
    }
    json_t *name = member_of(root, "name"), *sources = member_of(root, "sources");
    if (name)
        CB_TRY(
            read_name("\"name\"", json_string_value(name), machine->name, sizeof(machine->name)));
    return sources ? read_sources(sources, machine->sources) : NULL;
}

/** @p base may be null. Otherwise @p machine starts as a copy of it. */
static struct cb_error *read_members(json_t *root, const struct cb_machine *base,
                                     struct cb_machine *machine)
{
    CB_TRY(read_figures(root, cb_machine_keys,
                        "format base name sources cache levels units classes", base, machine));
    static const char *const required[] = {"format", "name", "cache", "levels", "units", "classes"};
    for (size_t i = 0; !base && i < CB_ARRAY_SIZE(required); i++) {
        if (!member_of(root, required[i]))
            return missing(required[i]);
    }
    if (machine->page_size & (machine->page_size - 1))
        return cb_error_create("\"page_bytes\" must be a power of two, not %u", machine->page_size);
    CB_TRY(read_labels(root, base, machine));

    json_t *cache = member_of(root, "cache");
    struct cb_geometry geometry = {0};
    CB_TRY(
        inside("cache", read_cache(cache ? json_string_value(cache) : machine->cache, &geometry)));
    memset(machine->cache, 0, sizeof(machine->cache));
    cb_format_geometry(&geometry, machine->cache);
    CB_TRY(inside("levels", read_levels(member_of(root, "levels"), &geometry, base, machine)));

    json_t *units = member_of(root, "units"), *classes = member_of(root, "classes");
    if (units)
        CB_TRY(inside("units", read_units(units, machine)));
    if (classes)
        CB_TRY(inside("classes", read_classes(classes, base, machine)));
    return inside("units", drop_unused_units(base, machine));
}

static struct cb_error *read_root(json_t *root, struct cb_machine *ret)
{
    CB_TRY(check_object(root));
    json_t *format = member_of(root, "format"), *base_name = member_of(root, "base");
    if (format && json_number_value(format) != CB_MACHINE_FORMAT)
        return cb_error_create("\"format\" must be the number %d for this version of cacheblame",
                               CB_MACHINE_FORMAT);
    memset(ret, 0, sizeof(*ret));
    if (!base_name)
        return read_members(root, NULL, ret);
    const char *preset = cb_find_machine_preset(json_string_value(base_name) ?: "");
    char names[CB_PRESET_LIST_SIZE];
    if (!preset)
        return cb_error_create("\"base\" must be one of %s", cb_list_machine_presets(names));
    CB_TRY(cb_parse_machine(preset, ret));
    struct cb_machine base = *ret;
    return read_members(root, &base, ret);
}

static struct cb_error *parse_bytes(const char *json, size_t size, struct cb_machine *ret)
{
    if (size > LARGEST_FILE)
        return cb_error_create("a machine's description has at most %d KB", LARGEST_FILE >> 10);
    if (memchr(json, '\0', size))
        return cb_error_create("not JSON text in UTF-8");
    size_t mark = cb_starts_with(json, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
    json_error_t problem;
    json_t *root = json_loadb(json + mark, size - mark,
                              JSON_REJECT_DUPLICATES | JSON_DECODE_INT_AS_REAL, &problem);
    if (!root)
        return cb_error_create("line %d is not valid JSON: %s", problem.line, problem.text);
    struct cb_error *error = read_root(root, ret);
    json_decref(root);
    return error;
}

struct cb_error *cb_parse_machine(const char *json, struct cb_machine *ret)
{
    return parse_bytes(json, strlen(json), ret);
}

struct cb_error *cb_load_machine(const char *preset_or_path, struct cb_machine *ret)
{
    const char *preset = cb_find_machine_preset(preset_or_path);
    if (preset)
        return cb_parse_machine(preset, ret);
    CB_AUTO_FREE char *json = calloc(LARGEST_FILE + 2, 1);
    CB_TRY_ALLOC(json);
    FILE *in = fopen(preset_or_path, "re");
    char names[CB_PRESET_LIST_SIZE];
    if (!in && errno == ENOENT)
        return cb_error_create("the machine '%s' is neither a file nor one of %s", preset_or_path,
                               cb_list_machine_presets(names));
    if (!in)
        return cb_error_from_errno(errno, "cannot read %s", preset_or_path);
    size_t size = fread(json, 1, LARGEST_FILE + 1, in);
    int errnum = ferror(in) ? errno : 0;
    fclose(in);
    if (errnum)
        return cb_error_from_errno(errnum, "cannot read %s", preset_or_path);
    struct cb_error *error = parse_bytes(json, size, ret);
    return error ? cb_error_wrap(error, "%s", preset_or_path) : NULL;
}
