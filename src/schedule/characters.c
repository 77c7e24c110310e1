#include "schedule/characters.h"

#include "base/text.h"

#include <ctype.h>
#include <errno.h>

static const struct lookalike {
    const char *name, *fix;
    const char *forms[6];
} lookalikes[] = {
    { "a no-break space", "type an ordinary space", { "\u00a0", "\u202f", "\u2007" } },
    { "a typographic space", "type an ordinary space", { "\u2002", "\u2003", "\u2009", "\u3000" } },
    { "an invisible character",
      "delete it",
      { "\u200b", "\u200c", "\u200d", "\u200e", "\u2060", "\ufeff" } },
    { "a smart quote",
      "leave the quotes out",
      { "\u2018", "\u2019", "\u201c", "\u201d", "\u201e" } },
    { "a typographic dash",
      "type a plain -",
      { "\u2010", "\u2011", "\u2012", "\u2013", "\u2014", "\u2212" } },
    { "a typographic asterisk", "type a plain *", { "\u2217", "\u204e", "\uff0a" } },
};

static const struct lookalike *identify(const char *at) {
    static const struct lookalike control = { "a control character", "delete it", { NULL } };
    static const struct lookalike other = { "a non-ASCII character",
                                            "type it again in plain ASCII",
                                            { NULL } };
    for (const struct lookalike *row = lookalikes; row < lookalikes + COUNT_OF(lookalikes); row++)
        for (size_t i = 0; i < COUNT_OF(row->forms) && row->forms[i]; i++)
            if (text_starts_with(at, row->forms[i]))
                return row;
    return isascii(*at) ? &control : &other;
}

int check_characters(const char *text, struct cause *cause) {
    for (const char *at = text; *at != '\0'; at++) {
        if ((*at >= ' ' && *at <= '~') || *at == '\t' || *at == '\r' || *at == '\n')
            continue;
        const struct lookalike *found = identify(at);
        return cause_set(cause, -EINVAL, "character %td of the schedule is %s; %s", at - text + 1,
                         found->name, found->fix);
    }
    return 0;
}
