// Presses Tab in each real shell.
#include "tests/tui/tmux.h"

#define PROMPT "ready>"

static const struct {
    const char *typed;
    /** A regular expression. */
    const char *added;
} lines[] = {
    { "sps symb", "olize" },
    { "sps help doc", "tor" },
    { "sps --vers", "ion" },
    { "sps report --collapse-r", "ecursion" },
    { "sps report --tree prof", "ile.sps" },
    { "sps report --sort mod", "ule" },
    { "sps report --focus prof", "" },
    { "sps doctor prof", "" },
    { "sps symbolize --symbols pro", "grams/" },
    { "sps export --format spee", "dscope" },
    { "sps record -o prof", "ile.sps" },
    { "sps record --source=pt", "race" },
    { "sps record -F 99 -e page", "-faults" },
    { "sps record -F 99 --stack-b", "ytes=?" },
    { "sps record -F 99 unusual-prog", "ram" },
    { "sps record --event=cycles -q -- unusual-prog", "ram" },
    { "sps record -- unusual-program prof", "ile.sps" },
    { "sps record -q sps report --collapse-r", "ecursion" },
    { "sps-top --bat", "ch" },
    { "sps-top -e instr", "uctions" },
    { "sps-top -- unusual-prog", "ram" },
};

static void clear_line(void)
{
    press("C-e C-u C-l");
    await_screen("\\`" PROMPT "\n*\\'");
}

static void assert_completes(const char *typed, const char *added)
{
    clear_line();
    tmux("send-keys -l '%s' \\; send-keys Tab Z", typed);
    await_screen(textf("^" PROMPT " ?%s%s[ ,]?Z", typed, added));
}

/** Among many ids, only a whole one is sure to be on offer. */
static void assert_offers_own_id(const char *option)
{
    const char *id = textf("%d", getpid());
    clear_line();
    tmux("send-keys -l 'sps record %s 1,%.*s' \\; send-keys Tab Tab", option, (int)strlen(id) - 1,
         id);
    await_screen(textf("(^|[ ,])%s\\b", id));
}

static void try_shell(const char *command)
{
    shell_ok("mkdir programs && touch profile.sps && ln -s /bin/true programs/unusual-program");
    terminal_start(
        120, 40,
        textf("HOME=$PWD/home XDG_DATA_HOME= XDG_CONFIG_HOME= PATH=$PWD/programs:$PATH %s",
              command));
    await_screen(PROMPT);
    for (size_t i = 0; i < ARRAY_SIZE(lines); i++)
        assert_completes(lines[i].typed, lines[i].added);
    assert_offers_own_id("-p");
    assert_offers_own_id("--tid");
}

TEST(bash)
{
    shell_ok("mkdir home");
    write_text("home/.bashrc", ". /usr/share/bash-completion/bash_completion\n"
                               ". '" PACKAGING_DIR "/sps'\nPS1='" PROMPT "'\n");
    try_shell("bash");
}

TEST(zsh)
{
    shell_ok("mkdir home && cp '" PACKAGING_DIR "/_sps' home");
    write_text("home/.zshrc", "fpath=(~ $fpath)\nautoload compinit\ncompinit -u\n"
                              "bindkey -e\nPS1='" PROMPT "'\n");
    try_shell("zsh --no-globalrcs");
}

TEST(fish)
{
    // Without generated_completions, fish would start to read all manual pages.
    shell_ok("mkdir -p home/.config/fish/completions home/.local/share/fish/generated_completions "
             "&& cp '" PACKAGING_DIR "/sps.fish' '" SOURCE_DIR "/packaging/sps-top.fish' "
             "home/.config/fish/completions");
    write_text("home/.config/fish/config.fish",
               "set fish_autosuggestion_enabled 0\nfunction fish_prompt; echo '" PROMPT "'; end\n");
    try_shell("fish");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(bash),
        SCRATCH_TEST(zsh),
        SCRATCH_TEST(fish),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
