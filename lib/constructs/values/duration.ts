// Not in props.ts, whose types a user's compiler would then load, with those of valibot.

/** A number of seconds, or a text such as `"500ms"`, `"90s"`, `"5m"` or `"1h"`. */
export type Duration = number | string;
