import { unicodeEscape } from "./json";

/** Text from outside, on one line, with nothing that a terminal would act on or that reorders what it shows. */
export function printable(text: string): string {
  return text.replace(/[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu, unicodeEscape);
}
