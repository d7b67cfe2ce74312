/** In a stack's folder: the agent and the current steps. hook.sh repeats the name. */
export const SHIPPED_FOLDER = "scripted";
export const MANIFEST_FILE = `${SHIPPED_FOLDER}/stack.json`;

/** After the name of a bundle of steps: the file with the copy of its destroy that state gets. */
export const STORED_COPY_EXTENSION = ".destroy";

/** The variable that names a file with the state, where the agent cannot pull it. */
export const STATE_FILE = "SCRIPTED_STATE_FILE";
export const STATE_FILE_ADVICE = `Unless state is encrypted, run "terraform state pull" into a file just before this run, and give its path in ${STATE_FILE}.`;
