// Texts that stand in state and in a stack's folder, and so may not change.

/** In a stack's folder: what steps have done that state may not hold yet. */
export const PENDING_FOLDER = "scripted-handoff";

/** Terraform prints a string that starts like JSON over many lines. After this it prints one, and it is still JSON. */
export const ONE_LINE = " ";

/** How the input of a create block starts if it was made with `importFrom`. The values follow, as JSON. */
export const IMPORT_REASON = "import of the existing object ";

/** In the input of a create block that was written anew for the same object: the key of the id that the first one had. */
export const REWRITTEN_FROM = "same_object_as";
