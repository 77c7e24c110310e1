#include "cluster/schema.h"

#include "base/buffer.h"

#define EMBED(name)                                                                                \
    __asm__(".pushsection .rodata\n" #name "_sql: .incbin \"src/cluster/" #name ".sql\"\n"         \
            ".byte 0\n.popsection");                                                               \
    extern const char name##_sql[] __attribute__((visibility("hidden")))

EMBED(tables);
EMBED(claims);
EMBED(exchange);
EMBED(questions);

/* Each takes the tables from the format of its place to the next. A change to a function needs a
 * new format too, and must keep serving the hosts that are still connected. */
static const char *const migrations[SCHEMA_FORMAT] = { tables_sql };

char *schema_script(void) {
    struct buffer script = { 0 };
    buffer_add_text(&script, "SELECT pg_advisory_xact_lock(hashtext('hbcron_format'));\n"
                             "CREATE TABLE IF NOT EXISTS hbcron_format AS SELECT 0 AS format;\n"
                             "DO $script$ BEGIN\n");
    for (int format = 0; format < SCHEMA_FORMAT; format++)
        buffer_printf(&script, "IF (TABLE hbcron_format) <= %d THEN\n%s\nEND IF;\n", format,
                      migrations[format]);
    buffer_printf(&script,
                  "IF (TABLE hbcron_format) < %d THEN\n%s\n%s\n%s\n"
                  "UPDATE hbcron_format SET format = %d;\nEND IF;\nEND $script$",
                  SCHEMA_FORMAT, claims_sql, exchange_sql, questions_sql, SCHEMA_FORMAT);
    return buffer_take(&script);
}
