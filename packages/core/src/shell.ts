import { quote } from "shlex";

/** A command for a person to paste. Each value in it reaches the program as one argument, whatever it holds. */
export const shell = (parts: TemplateStringsArray, ...values: string[]): string =>
  String.raw({ raw: parts }, ...values.map(quote));
