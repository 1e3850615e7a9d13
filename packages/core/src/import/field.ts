import { flag } from "../config/fields.ts";
import { formatPath } from "../config/load.ts";
import { Mistyped } from "../typed.ts";
import type { YamlDocument } from "../yaml.ts";

/** A place in another tool's file. It remembers which keys were read, so that the others can be named. */
export class Field {
  readonly value: unknown;
  readonly #file: string;
  readonly #document: YamlDocument;
  readonly #path: PropertyKey[];
  readonly #children = new Map<PropertyKey, Field>();
  #whole = false;

  constructor(file: string, document: YamlDocument, path: PropertyKey[] = [], value = document.value) {
    this.#file = file;
    this.#document = document;
    this.#path = path;
    this.value = value ?? undefined;
  }

  get where(): string {
    return `${this.#file}:${this.#document.lineOf(this.#path)}`;
  }

  get name(): string {
    return formatPath(this.#path) || "The document";
  }

  get isSet(): boolean {
    return this.value !== undefined && this.value !== "";
  }

  get isMapping(): boolean {
    return typeof this.value === "object" && !Array.isArray(this.value);
  }

  refuse(problem: string): never {
    throw new Mistyped(`${this.name} ${problem}`);
  }

  /** The first of these spellings that is there, in any letter case, as the Go programs behind these files take it. */
  get(...spellings: string[]): Field {
    const wanted = spellings.map((spelling) => spelling.toLowerCase());
    const [key = spellings[0] ?? "", value] = this.#pairs().find(([key]) => wanted.includes(key.toLowerCase())) ?? [];
    return this.#child(key, value);
  }

  /** One item alone is a list of one. */
  items(): Field[] {
    if (Array.isArray(this.value)) return this.value.map((item, index) => this.#child(index, item));
    return this.isSet ? [this] : [];
  }

  /** With any space around it, for what is compared byte by byte: " admins" is another group than "admins". */
  exactText(): string {
    if (typeof this.value === "object") this.refuse("must be text.");
    return String(this.value ?? "");
  }

  text(): string | undefined {
    return this.exactText().trim() || undefined;
  }

  required(): string {
    return this.text() ?? this.refuse("is missing.");
  }

  texts(): string[] {
    return this.items().map((item) => item.required());
  }

  flag(): boolean {
    return this.isSet && (flag.safeParse(this.value).data ?? this.refuse("must be true or false."));
  }

  /** The value as it is, with all that is under it counted as read. */
  take(): unknown {
    this.#whole = true;
    return this.isSet ? this.value : undefined;
  }

  ignore(...keys: string[]): void {
    for (const key of keys) this.get(key).take();
  }

  /** The keys here that hold something and were never asked for. */
  unreadKeys(): string[] {
    if (this.#whole || !this.isMapping) return [];
    const holdsSomething = (value: unknown) => !["null", '""', "[]", "{}"].includes(JSON.stringify(value));
    return this.#pairs().flatMap(([key, value]) => (this.#children.has(key) || !holdsSomething(value) ? [] : key));
  }

  /** This field and every one under it that was read in part. */
  *opened(): Generator<Field> {
    if (this.#whole) return;
    yield this;
    for (const child of this.#children.values()) yield* child.opened();
  }

  #pairs(): [string, unknown][] {
    if (!this.isSet) return [];
    return this.isMapping ? Object.entries(this.value as object) : this.refuse("must be a mapping.");
  }

  #child(key: PropertyKey, value: unknown): Field {
    const child = this.#children.get(key) ?? new Field(this.#file, this.#document, [...this.#path, key], value ?? null);
    this.#children.set(key, child);
    return child;
  }
}
