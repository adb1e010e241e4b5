#include "module/cache.h"
#include "module/elf_file.h"
#include "tests/support/shell.h"

static void store(const char *name, uint64_t key, const char *text)
{
    setenv("XDG_CACHE_HOME", scratch_path(), true);
    cache_store(name, key, &(struct span){ (const uint8_t *)text, strlen(text) }, 1);
}

static const char *load(const char *name, uint64_t key)
{
    SCOPED(file_image_deinit) struct file_image image = file_image_adopt(NULL, 0);
    struct span bytes = cache_load(name, key, &image);
    return bytes.size ? textf("%.*s", (int)bytes.size, bytes.data) : "(none)";
}

TEST(an_entry_is_found_only_with_its_key)
{
    store("entry", 1, "first");
    assert_string_equal(load("entry", 1), "first");
    assert_string_equal(load("entry", 2), "(none)");
    assert_string_equal(load("other", 1), "(none)");
    store("entry", 2, "second");
    assert_string_equal(load("entry", 2), "second");
    assert_string_equal(shell_ok("stat -c %%a sps sps/*"), "700\n600\n");
}

TEST(the_oldest_entries_make_room)
{
    store("kept", 1, "text");
    shell_ok("truncate -s 100M sps/old sps/recent && touch -d '2 days ago' sps/old && "
             "touch -d '1 day ago' sps/recent");
    store("new", 1, "text");
    assert_string_equal(shell_ok("ls sps"), "kept\nnew\nrecent\n");
}

TEST(no_link_is_followed)
{
    shell_ok("mkdir elsewhere && ln -s elsewhere sps");
    store("entry", 1, "text");
    shell_ok("rm sps && mkdir sps && ln -s ../elsewhere/file sps/entry");
    store("entry", 1, "text");
    assert_string_equal(shell_ok("ls elsewhere"), "");
    assert_string_equal(load("entry", 1), "text");
}

static void assert_section_has(const char *path, struct span wanted)
{
    SCOPED(elf_file_guard) struct elf_file *file = NULL;
    assert_null(elf_file_open(path, &file));
    struct span bytes;
    assert_null(elf_file_section_bytes(file, elf_file_section(file, ".debug_info"), &bytes));
    assert_int_equal(bytes.size, wanted.size);
    assert_memory_equal(bytes.data, wanted.data, wanted.size);
}

TEST(a_decompressed_section_follows_its_file)
{
    setenv("XDG_CACHE_HOME", scratch_path(), true);
    for (int first = 1; first <= 2; first++) {
        shell_ok("seq %d 200000 >info && objcopy --add-section .debug_info=info /bin/true app && "
                 "objcopy --compress-debug-sections app",
                 first);
        assert_section_has("app", read_bytes("info"));
        assert_section_has("app", read_bytes("info"));
        assert_string_equal(shell_ok("ls sps | wc -l"), textf("%d\n", first));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(an_entry_is_found_only_with_its_key),
        SCRATCH_TEST(the_oldest_entries_make_room),
        SCRATCH_TEST(no_link_is_followed),
        SCRATCH_TEST(a_decompressed_section_follows_its_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
