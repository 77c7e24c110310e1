/* The help, the manual and the completions keep up with the program. */
#include "daemon/peer.h"

#include <string.h>

#define COMPLETIONS SOURCE_ROOT "/etc/completions"
#define ON_PATH "PATH=${HBCRON%%/*}:$PATH; "

static struct strings words_from(struct ran ran) {
    struct strings words = { 0 };
    ASSERT_STATUS(ran, 0);
    for (char *rest = textf("%s", ran.out), *word; (word = strsep(&rest, " \n"));)
        if (*word != '\0')
            strings_add(&words, xstrdup(word));
    ck_assert_uint_gt(words.count, 0);
    return words;
}

static struct strings commands(void) {
    return words_from(
        shell("sed -n 's/^const struct command command_\\([a-z]*\\) =.*/\\1/p' " SOURCE_ROOT
              "/src/cli/*.c"));
}

/* The help is printed from the table that the parser uses. */
static struct strings flags_of(const char *command) {
    return words_from(
        shell("$HBCRON %s --help | sed -n 's/^  \\(-., \\)*\\(--[a-z-]*\\).*/\\2/p'", command));
}

static bool has_word(const char *text, const char *word) {
    for (const char *at = text; (at = strstr(at, word)); at++)
        if (!strchr("abcdefghijklmnopqrstuvwxyz-_", at[strlen(word)]))
            return true;
    return false;
}

START_TEST(manual_has_each_command_and_flag) {
    const char *page = scratch_read(SOURCE_ROOT "/man/hbcron.8"), *help = hbcron("--help").out;
    const char *common = shell("sed '/^.Sh COMMANDS/q' " SOURCE_ROOT "/man/hbcron.8").out;
    CLEANUP(strings_free) struct strings names = commands();
    for (char **name = names.items; *name; name++) {
        ASSERT_CONTAINS(help, textf("\n  %s ", *name));
        ck_assert_msg(has_word(page, textf(".It Cm %s", *name)), "no %s", *name);
        /* check takes those of daemon. */
        const char *item =
            shell(
                "sed -n '/^.Sh COMMANDS/,/^.El/p' " SOURCE_ROOT "/man/hbcron.8 | "
                "awk '/^.It Cm/ { wanted = $3 == \"%s\" || \"%s\" $3 == \"checkdaemon\" } wanted'",
                *name, *name)
                .out;
        CLEANUP(strings_free) struct strings flags = flags_of(*name);
        for (char **flag = flags.items; *flag; flag++)
            ck_assert_msg(has_word(textf("%s%s", common, item), textf(" %s", *flag + 1)),
                          "no %s %s", *name, *flag);
    }
}
END_TEST

START_TEST(manual_has_each_field_of_status) {
    const char *section =
        shell("sed -n '/^.Sh JSON/,/^.Sh HTTP/p' " SOURCE_ROOT "/man/hbcron.8").out;
    CLEANUP(strings_free)
    struct strings fields = words_from(
        shell("cd " SOURCE_ROOT "/src; grep -hoE 'json_put[a-z_]*.(object|job|daemon), \"[a-z_]+' "
              "daemon/status.c cli/shared.c cli/survey.c | sed 's/.*\"//'"));
    for (char **field = fields.items; *field; field++)
        ck_assert_msg(has_word(section, textf(" %s", *field)), "hbcron(8) lacks the field %s",
                      *field);
}
END_TEST

START_TEST(manual_has_each_event) {
    const char *page = scratch_read(SOURCE_ROOT "/man/hbcron.8");
    CLEANUP(strings_free)
    struct strings events =
        words_from(shell("grep -rhE -A1 'LEVEL_[A-Z]+|EVENT_[A-Z]+] =' " SOURCE_ROOT "/src | "
                         "grep -oE '\"[a-z]+\\.[a-z_]{3,}\"' | tr -d '\"'"));
    for (char **event = events.items; *event; event++)
        ck_assert_msg(has_word(page, *event), "hbcron(8) lacks the event %s", *event);
}
END_TEST

/* Each prints what its shell offers at the end of $LINE. */
static const struct {
    const char *shell, *command;
} completers[] = {
    { "bash", "bash -c '. " COMPLETIONS
              "/hbcron.bash; COMP_WORDS=($LINE); [[ $LINE == *\" \" ]] && COMP_WORDS+=(\"\"); "
              "COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _hbcron hbcron \"${COMP_WORDS[-1]}\" "
              "\"${COMP_WORDS[-2]}\"; "
              "echo \"${COMPREPLY[@]}\"'" },
    { "zsh",
      "timeout 30 zsh -f " SOURCE_ROOT "/tests/daemon/complete.zsh " COMPLETIONS " \"$LINE\"" },
    { "fish", "fish --no-config -c 'source " COMPLETIONS "/hbcron.fish; complete -C $LINE'" },
};

static const char *offers(int completer, const char *line) {
    return shell(ON_PATH "HOME=$PWD TERM=xterm; export HOME TERM LINE='hbcron %s'; %s", line,
                 completers[completer].command)
        .out;
}

START_TEST(shells_complete) {
    SKIP_UNLESS(shell("command -v %s", completers[_i].shell).status == 0, completers[_i].shell);
    const char *offered = offers(_i, "");
    CLEANUP(strings_free) struct strings names = commands();
    for (char **name = names.items; *name; name++) {
        ASSERT_CONTAINS(offered, *name);
        const char *offered_flags = offers(_i, textf("%s --", *name));
        CLEANUP(strings_free) struct strings flags = flags_of(*name);
        for (char **flag = flags.items; *flag; flag++)
            ASSERT_CONTAINS(offered_flags, *flag);
    }
    write_job("backup", "true", "");
    write_job("billing", "true", "");
    offered = offers(_i, "run --config hbcron.conf --jobs jobs.d --state-dir state b");
    ASSERT_CONTAINS(offered, "backup");
    ASSERT_CONTAINS(offered, "billing");
    ASSERT_CONTAINS(offers(_i, "daemon --log-format j"), "journal");
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("manual");
    TCase *tests = tcase_create("manual");
    tcase_add_test(tests, manual_has_each_command_and_flag);
    tcase_add_test(tests, manual_has_each_field_of_status);
    tcase_add_test(tests, manual_has_each_event);
    ADD_TABLE_TEST(tests, shells_complete, completers);
    suite_add_tcase(suite, tests);
    return suite;
}
