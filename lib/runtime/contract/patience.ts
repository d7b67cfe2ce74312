// How long a write is given to show.

/** The seconds between reads. They add up to the time for which an API's reads may lag behind its writes. */
export const PAUSES = [0.1, 0.2, 0.4, 0.8, 1, 1, 1.5];
/** The same for work that the API has only accepted, which may take until the step's timeout. */
export const LONGEST_PAUSE = 5;
/** Longer than a second, so that a clock in the reply differs between two reads. */
export const BETWEEN_READS = 1.1;

export { pause as wait } from "../processes/waiting";
