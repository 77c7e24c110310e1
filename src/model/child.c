#include "model/child.h"

const char *const child_role_names[] = { [CHILD_HOOK] = "hook", [CHILD_MAIL] = "mail" };
