/* SPDX-License-Identifier: MIT */
#include <stdio.h>

#include "machine/description.h"
#include "machine/presets.h"
#include "tests/unit/unit.h"

static struct cb_machine machine, other;

static struct cb_error *change_zen4(const char *members)
{
    char json[1024];
    snprintf(json, sizeof(json), "{\"base\": \"zen4\", %s}", members);
    return cb_parse_machine(json, &machine);
}

TEST(each_preset_has_its_cache_and_survives_a_round_trip)
{
    const char *name;
    for (size_t i = 0; (name = cb_machine_preset_name(i)); i++) {
        assert_ok(cb_load_machine(name, &machine));
        assert_string_equal(machine.name, name);
        assert_true(*machine.sources);
        struct cb_geometry geometry;
        char spec[CB_GEOMETRY_TEXT_SIZE];
        assert_ok(cb_parse_geometry(name, "", &geometry));
        cb_format_geometry(&geometry, spec);
        assert_string_equal(machine.cache, spec);
        assert_int_equal(machine.level_count, geometry.level_count);

        CB_AUTO_FREE char *json = cb_format_machine(&machine);
        assert_ok(cb_parse_machine(json, &other));
        assert_string_equal(other.sources, machine.sources);
        size_t labels = offsetof(struct cb_machine, cache);
        assert_memory_equal((char *)&other + labels, (char *)&machine + labels,
                            sizeof(machine) - labels);
    }
    assert_ok(cb_load_machine(cb_host_preset(), &machine));
}

TEST(each_cache_preset_has_a_description)
{
    struct cb_geometry geometry;
    struct cb_error *error = cb_parse_geometry("none", "", &geometry);
    assert_non_null(error);
    char *names = strstr(error->message, "host, ");
    assert_non_null(names);
    for (char *name = strtok(names + strlen("host"), ", "); name; name = strtok(NULL, ", "))
        assert_ok(cb_load_machine(name, &machine));
    cb_error_destroy(error);
}

TEST(a_file_takes_what_it_lacks_from_its_base)
{
    assert_ok(cb_load_machine("ZEN4", &other));
    assert_ok(change_zen4("\"GHz\": 5, \"cache\": \"L1=32K:8:64,L2=4M:8:64\","
                          "\"levels\": {\"memory\": {\"latency_ns\": 300}},"
                          "\"units\": {\"adder\": 3}, \"classes\":"
                          "{\"multiply\": {\"unit_cycles\": {\"adder\": 2}}}"));
    assert_string_equal(machine.name, "modified zen4");
    assert_true(machine.ghz == 5 && machine.window == other.window);
    assert_int_equal(machine.level_count, 2);
    assert_true(machine.levels[0].latency_ns == other.levels[0].latency_ns);
    assert_true(machine.levels[1].latency_ns == 300);
    assert_true(machine.levels[1].overlap == other.levels[2].overlap);
    const struct cb_class_cost *multiply = &machine.classes[CB_CLASS_MULTIPLY];
    assert_true(multiply->latency == other.classes[CB_CLASS_MULTIPLY].latency);
    assert_string_equal(machine.units[multiply->uses[0].unit].name, "adder");
    assert_true(multiply->uses[0].cycles == 2 && multiply->uses[1].cycles == 0);
    /* The multiplier has gone, and the units after it have moved up. */
    assert_int_equal(machine.unit_count, other.unit_count);
    assert_string_equal(machine.units[machine.classes[CB_CLASS_DIVIDE_32].uses[0].unit].name,
                        "divider");
}

TEST(a_file_from_windows_reads_the_same)
{
    assert_ok(
        cb_parse_machine("\xef\xbb\xbf{\r\n\"base\": \"Zen5\",\r\n\"ghz\": 2\r\n}\r\n", &machine));
    assert_true(machine.ghz == 2);
}

TEST(errors_name_the_key)
{
    static const char *const cases[][2] = {
        {"\"gigahertz\": 3", "unknown key \"gigahertz\""},
        {"\"ghz\": 0", "\"ghz\" must be from"},
        {"\"ghz\": \"3\"", "\"ghz\" must be a number"},
        {"\"ghz\": 3, \"GHZ\": 4", "\"GHZ\" is given twice"},
        {"\"window_slots\": 64.5", "\"window_slots\" must be a whole number"},
        {"\"page_bytes\": 5000", "\"page_bytes\" must be a power of two"},
        {"\"format\": 2", "\"format\""},
        {"\"name\": \"a\\u001b[0m\"", "\"name\""},
        {"\"sources\": [1]", "\"sources\""},
        {"\"cache\": \"L1=32K:8:64\"", "two levels"},
        {"\"cache\": \"zen4,TLB=64:4:4K\"", "tlb_entries"},
        {"\"cache\": \"zen4,L4=1G:16:64\"", "\"L4\" is missing"},
        {"\"levels\": {\"L1\": {}}", "\"L1\" is neither"},
        {"\"levels\": {\"L2\": {\"overlap\": 0}}", "in \"L2\": \"overlap\""},
        {"\"units\": []", "in \"units\": expected an object"},
        {"\"units\": {\"multiplyer\": 2}", "unknown unit \"multiplyer\""},
        {"\"classes\": {\"add\": {}}", "unknown class \"add\""},
        {"\"classes\": {\"load\": {\"unit_cycles\": {\"port\": 1}}}", "unknown unit \"port\""},
        {"\n\"ghz\": 3,", "line 2"},
    };
    for (size_t i = 0; i < CB_ARRAY_SIZE(cases); i++)
        assert_fails_with(change_zen4(cases[i][0]), cases[i][1]);
    assert_fails_with(cb_parse_machine("{\"ghz\": 3}", &machine), "\"width_slots\" is missing");
    assert_fails_with(cb_parse_machine("{\"base\": \"zen9\"}", &machine), "zen4, zen5");
    assert_fails_with(cb_load_machine("zen9", &machine), "zen4, zen5");
    assert_fails_with(cb_load_machine("/", &machine), "cannot read /");
    assert_fails_with(cb_load_machine("/dev/zero", &machine), "at most 256 KB");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_preset_has_its_cache_and_survives_a_round_trip),
        cmocka_unit_test(each_cache_preset_has_a_description),
        cmocka_unit_test(a_file_takes_what_it_lacks_from_its_base),
        cmocka_unit_test(a_file_from_windows_reads_the_same),
        cmocka_unit_test(errors_name_the_key),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
