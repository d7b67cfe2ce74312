import { TerraformElement } from "cdktf";
import { overrideAt } from "../terraform/cdktf-internals";

function compareVersions(a: readonly number[], b: readonly number[]): number {
  return [0, 1, 2].map((at) => (a[at] ?? 0) - (b[at] ?? 0)).find((difference) => difference !== 0) ?? 0;
}

/** Whether a constraint such as "~> 2.6.1" rules out `lowest` and every later version. */
function staysBelow(constraint: string, lowest: string): boolean {
  const needed = lowest.split(".").map(Number);
  return constraint.split(",").some((part) => {
    const [, operator = "=", digits] = /^\s*(=|<=|<|~>)?\s*v?(\d+(?:\.\d+)*)\s*$/.exec(part) ?? [];
    if (digits === undefined) return false;
    const version = digits.split(".").map(Number);
    if (operator === "=" || operator === "<=") return compareVersions(version, needed) < 0;
    // "~>" lets only the last of its numbers grow.
    const fixed = version.slice(0, Math.max(1, version.length - 1));
    return compareVersions(operator === "<" ? version : fixed.with(-1, (fixed.at(-1) ?? 0) + 1), needed) <= 0;
  });
}

/** The lowest version of each that we ask for, and the props that a pin below it would break. */
const PROVIDERS = {
  external: { lowest: "2.3.0", neededBy: undefined },
  local: { lowest: "2.7.0", neededBy: "fromTerraform" },
};
type ProviderName = keyof typeof PROVIDERS;

/** Declares the providers that our blocks use, unless the user has. */
export class ProviderRequirements extends TerraformElement {
  readonly needed = new Set<ProviderName>();

  override toTerraform(): unknown {
    if (this.needed.size === 0) return {};
    const declared = this.cdktfStack.allProviders();
    const entries = [...this.needed].flatMap((name) => {
      const theirs = declared.find((provider) => provider.terraformResourceType === name);
      const { providerVersion, providerVersionConstraint } = theirs?.terraformGeneratorMetadata ?? {};
      this.checkPin(name, providerVersion ?? providerVersionConstraint);
      return theirs ? [] : [[name, { source: `hashicorp/${name}`, version: `>= ${PROVIDERS[name].lowest}` }] as const];
    });
    return { terraform: { required_providers: Object.fromEntries(entries) } };
  }

  override toHclTerraform(): unknown {
    return this.toTerraform();
  }

  private checkPin(name: ProviderName, declared: string | undefined): void {
    const { lowest, neededBy } = PROVIDERS[name];
    const pin = overrideAt(this.cdktfStack, "terraform", "required_providers", name, "version") ?? declared;
    if (neededBy === undefined || typeof pin !== "string" || !staysBelow(pin, lowest)) return;
    throw new Error(
      `${this.cdktfStack.node.path}: ${neededBy} needs hashicorp/${name} ${lowest} or later, and the stack pins it ` +
        `to "${pin}". Raise that version.`,
    );
  }
}
