import { refuse } from "../service.ts";

export type AccountState = "ACTIVE" | "PENDING_ACTIVATION" | "SUSPENDED" | "PENDING_CLOSURE" | "CLOSED";

export interface Member {
  name: string;
  parent: string;
  state: AccountState;
}

/** An organization's tree of units and accounts. */
export class Organization {
  readonly id: string;
  readonly root: string;
  readonly managementAccount: string;
  readonly delegatedAdministrators = new Set<string>();
  readonly units = new Map<string, { name: string; parent: string }>();
  readonly accounts = new Map<string, Member>();
  /** Told of each account that is placed, as a StackSet with automatic deployment is. */
  onPlaced?: (account: string) => void;

  constructor({ id, root, managementAccount }: Pick<Organization, "id" | "root" | "managementAccount">) {
    this.id = id;
    this.root = root;
    this.managementAccount = managementAccount;
    this.place(managementAccount, root);
  }

  /** Refuses an id that is neither the root's nor a unit's. */
  parent(id = "", code = "ParentNotFoundException"): string {
    if (!/^(r-[a-z\d]{4,32}|ou-[a-z\d]{4,32}-[a-z\d]{8,32})$/.test(id))
      refuse("InvalidInputException", "You provided a value that does not match the required pattern.");
    return id === this.root || this.units.has(id) ? id : refuse(code, `There is no root or unit ${id}.`);
  }

  member(id = ""): Member {
    return this.accounts.get(id) ?? refuse("AccountNotFoundException", `There is no account ${id} in ${this.id}.`);
  }

  addUnit(id: string, parent = this.root, name = id): void {
    this.units.set(id, { name, parent: this.parent(parent) });
  }

  /** Moves an account, or takes in a new one. */
  place(account: string, parent: string, name = `account-${account}`): void {
    this.accounts.set(account, { name, state: "ACTIVE", ...this.accounts.get(account), parent: this.parent(parent) });
    this.onPlaced?.(account);
  }

  /** From the account's own unit up to the root. */
  ancestorsOf(account: string): string[] {
    const ancestors: string[] = [];
    for (let id = this.accounts.get(account)?.parent; id; id = this.units.get(id)?.parent) ancestors.push(id);
    return ancestors;
  }

  /** The value of `aws:PrincipalOrgID` and `aws:ResourceOrgID`. */
  idFor(account: string): string | undefined {
    return this.accounts.has(account) ? this.id : undefined;
  }

  /** Nobody can sign in to such an account, or use a session from before. */
  isLocked(account: string): boolean {
    return ["PENDING_ACTIVATION", "SUSPENDED", "CLOSED"].includes(this.accounts.get(account)?.state ?? "");
  }
}
